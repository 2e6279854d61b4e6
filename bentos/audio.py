"""Sound: decoding, speech to text and the sound classifier."""

from shokado.bentos.modality import Modality, modality_service


@modality_service
class Audio(Modality):
    service = "Audio"

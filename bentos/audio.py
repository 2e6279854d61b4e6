"""Sound: decoding, speech to text and the sound classifier."""

from shokado.bentos.modality import Modality, modality_service


@modality_service(cores=16, gpu_type="nvidia-tesla-t4")
class Audio(Modality):
    service = "Audio"

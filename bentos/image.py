"""Pictures: decoding, the vision-language model, the picture embedder and visual classifiers."""

from shokado.bentos.modality import Modality, modality_service


@modality_service
class Image(Modality):
    service = "Image"

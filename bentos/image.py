"""Pictures: decoding, the vision-language model, the picture embedder and visual classifiers."""

from shokado.bentos.modality import Modality, modality_service


@modality_service(cores=8, gpu_type="nvidia-tesla-t4")
class Image(Modality):
    service = "Image"

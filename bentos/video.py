"""Scenes and frames. In the `gpu` profile it has its own vision-language model."""

from shokado.bentos.modality import Modality, modality_service


@modality_service(cores=32, gpu_type="nvidia-tesla-h100")
class Video(Modality):
    service = "Video"

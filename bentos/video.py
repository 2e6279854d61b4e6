"""Scenes and frames. In the `gpu` profile it has its own vision-language model."""

from shokado.bentos.modality import Modality, modality_service


@modality_service
class Video(Modality):
    service = "Video"

"""Pages, office and text files, and OCR. In the `gpu` profile, also a model that answers."""

from shokado.bentos.modality import Modality, modality_service


@modality_service(cores=16, gpu_type="nvidia-tesla-a100")
class Document(Modality):
    service = "Document"

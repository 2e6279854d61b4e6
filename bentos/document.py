"""Pages, office and text files, and OCR. In the `gpu` profile, also a model that answers."""

from shokado.bentos.modality import Modality, modality_service


@modality_service
class Document(Modality):
    service = "Document"

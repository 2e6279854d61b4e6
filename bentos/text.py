"""Text classifiers, the embedder and the reranker."""

from shokado.bentos.modality import Modality, modality_service


@modality_service
class Text(Modality):
    service = "Text"

"""Text classifiers, the embedder and the reranker."""

from shokado.bentos.modality import Modality, modality_service


@modality_service(cores=4)
class Text(Modality):
    service = "Text"

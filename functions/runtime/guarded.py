"""`Runners` for a long-lived process that has no services behind it."""

import pickle
from collections.abc import Callable

from shokado.functions.runtime.decoders import DecoderPool, FindBlob, Outcome, pack_call
from shokado.functions.runtime.runners import InProcess, P, R, Service
from shokado.functions.runtime.steps import current_trace
from shokado.functions.runtime.turns import requester


class Guarded(InProcess):
    """Files are parsed in guarded subprocesses. A model loads here, when one is first needed."""

    def __init__(self, decoders: int, find_blob: FindBlob | None = None) -> None:
        self._decoders = DecoderPool(decoders, find_blob)

    def decode(
        self, service: Service, work: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        trace = current_trace()
        call = pack_call(work, args, kwargs)
        packed = self._decoders.run(call, trace.cancelled, requester().turn(len(call)))
        outcome: Outcome = pickle.loads(packed)
        trace.add(outcome.timings, outcome.counters)
        if outcome.refusal:
            raise outcome.refusal
        value: R = outcome.value
        return value

    def close(self) -> None:
        self._decoders.close()

"""The peer for accepting a task: a Bento endpoint that does nothing."""

import bentoml


@bentoml.service(logging={"access": {"enabled": False}})
class Empty:
    @bentoml.api
    async def nothing(self) -> str:
        return ""

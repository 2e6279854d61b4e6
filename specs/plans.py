"""A capacity plan, and the three things that it is made from: a workload, costs and inputs."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

from shokado.specs.tasks import TaskKind

Medium = Literal["image", "audio", "video", "document", "text"]
# The upper bounds keep every product of them finite.
Positive = Annotated[float, Field(gt=0, le=1e13)]
Amount = Annotated[float, Field(ge=0, le=1e13)]


class _Checked(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Workload(_Checked):
    per_day: Positive
    mix: dict[Medium, Amount] = Field(description="Weights, which need not add up to 1.")
    peak: float = Field(5, ge=1, le=1e6, description="The busiest second, over the average one.")
    as_tasks: bool = True
    busy: float = Field(0.7, ge=0.01, le=1, description="How busy a replica may be at the peak.")
    gpu: str = Field("declared", description="`declared`, `none`, or one GPU for every service.")
    cpu_fleet: bool = Field(False, description="Decode on replicas that have no GPU.")
    cores: dict[str, Annotated[int, Field(gt=0, le=4096)]] = Field(
        {}, description="Cores of a replica, where they are not as declared."
    )

    @field_validator("mix")
    @classmethod
    def _as_shares(cls, mix: dict[Medium, float]) -> dict[Medium, float]:
        if not (total := sum(mix.values())):
            raise ValueError("give at least one medium a weight above 0")
        return {medium: weight / total for medium, weight in mix.items() if weight}


class ModelCost(_Checked):
    """One item, in a batch of `batch`."""

    service: str
    batch: int = Field(gt=0)
    cpu_s: Amount
    wall_s: Amount


class RequestCost(_Checked):
    """One request that finds nothing in the cache."""

    sample: str = Field(description="What was measured.")
    file_bytes: Amount
    caller_cpu_s: Amount = Field(description="The verb itself, in the Gateway or the Worker.")
    decode_cpu_s: dict[str, Amount] = Field({}, description="By service.")
    calls: dict[str, Amount] = Field({}, description="By service.")
    call_bytes: Amount = Field(0, description="Sent to the services and back.")
    items: dict[str, Amount] = Field({}, description="By model call.")
    models: dict[str, ModelCost] = {}


class Costs(_Checked):
    """What `shokado plan --save` writes."""

    version: Literal[1] = 1
    verb: TaskKind
    max_tokens: int | None = None
    processor: str
    cores: int = Field(gt=0)
    profile: str
    media: dict[Medium, RequestCost]


class GpuInputs(_Checked):
    source: str
    month: Amount
    speed: Positive = Field(description="Against a T4.")
    batch: int = Field(gt=0, description="Answers of a 7B model that it writes at once.")


class Prices(_Checked):
    source: str
    currency: str
    core_month: Amount
    gb_month: Amount


class GpuTimes(_Checked):
    source: str
    t4_ms: dict[str, Positive] = Field(description="For one item. Other calls stay on the CPU.")


class Serving(_Checked):
    source: str
    request_cpu_ms: Amount
    megabyte_cpu_ms: Amount
    call_cpu_ms: Amount
    cores_per_gpu: Amount


class Inputs(_Checked):
    """What the plan is told and does not measure. Each part says where it comes from."""

    gpus: dict[str, GpuInputs]
    gpu_times: GpuTimes
    prices: Prices
    serving: Serving


class ServicePlan(BaseModel):
    service: str
    replicas: int
    cores_each: int
    gpu: str | None = None
    busy_cores: float = Field(description="At the peak, over all replicas.")
    busy_gpus: float = 0
    month: float


class OneMachine(BaseModel):
    """Everything on the machine that was measured."""

    per_second: float
    cpu_s: float = Field(description="For one request of the mix, with its models.")
    bound_by: str


class Plan(BaseModel):
    workload: Workload
    peak_per_second: float
    model_items_per_second: float
    services: list[ServicePlan]
    cores: int
    gpus: dict[str, int]
    partitions: int = Field(description="Of each priority's topic; 0 with no tasks.")
    settings: dict[str, int] = Field(description="What the replica counts rely on.")
    gbit_per_second: dict[str, float] = Field(description="At the peak.")
    stored_tb: float
    month_at_peak: float = Field(description="With the peak's replicas kept all month.")
    month_at_average: float = Field(description="With perfect scaling: a lower bound.")
    one_machine: OneMachine
    warnings: list[str]
    costs: Costs
    inputs: Inputs

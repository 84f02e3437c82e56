"""What a user can ask for. Flags, the TOML file, flow parameters and manifests all use these models."""

from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from coterie.errors import InputError, nearest_hint

MethodName = Literal["auto", "fused", "leiden", "louvain", "softmod", "umm"]
METHOD_NAMES: tuple[str, ...] = get_args(MethodName)


class Model(BaseModel):
    """A frozen record that refuses unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    @classmethod
    def parse(cls, values: dict[str, Any], where: str) -> Self:
        """Validate a user's values. The first fault becomes an InputError that starts with `where`."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            faults = error.errors()
            fault = next((each for each in faults if each["type"] == "extra_forbidden"), faults[0])
            key = ".".join(map(str, fault["loc"]))
            if fault["type"] == "extra_forbidden":
                cause = f"unknown key {key!r}. {nearest_hint(key, cls.model_fields)}"
            elif fault["type"] == "missing":
                cause = f"{key!r} is missing."
            elif fault["type"] == "value_error":
                cause = str(fault["ctx"]["error"])
            else:
                cause = f"{key} = {fault['input']!r} is not valid. {fault['msg']}."
            raise InputError(f"{where}: {cause}") from None


class Reading(Model):
    """How to read an input. Each description is the help text of the flag with that name."""

    features: str | None = Field(None, description="file of node features for the method, joined by id")
    nodes: str | None = Field(None, description="node table that describes nodes in reports and exports")
    truth: str | None = Field(None, description="file or node attribute of known communities; only scored")
    columns: str | None = Field(
        None, description="the edge list's columns, such as source,target,weight,time"
    )
    id_column: str | None = Field(None, description="the column of a node table that holds the ids")
    feature_columns: str | None = Field(
        None, description="node attributes to use as features, such as age,bio"
    )
    drop_negative: bool = Field(False, description="drop rows with a negative weight")
    unweighted: bool = Field(False, description="give every edge the weight 1")


class Settings(Model):
    """What decides the labels of a graph."""

    method: MethodName = Field("auto", description="the detection method")
    k: int | None = Field(None, ge=1, description="the number of communities (found from the data if unset)")
    seed: int = Field(0, ge=0, lt=2**31, description="the seed of every random choice")
    set: dict[str, bool | int | float | str] = Field(
        {}, description="a setting of the method; may be repeated"
    )

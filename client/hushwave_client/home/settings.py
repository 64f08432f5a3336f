"""`settings.toml` in the home folder, under overrides such as HUSHWAVE_PRIVACY__MIN_COHORT=5."""

import difflib
from collections.abc import Mapping, MutableMapping, Sequence
from ipaddress import IPv4Address
from pathlib import Path
from typing import Any, Self

import tomlkit
from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator, model_validator
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, SettingsError
from tomlkit.exceptions import TOMLKitError

from hushwave_client.home.names import tidy_name
from hushwave_client.privacy.accountant import Budget
from hushwave_client.recognition.catalog import DEFAULT
from hushwave_common.errors import HushwaveError
from hushwave_common.files import write_atomically
from hushwave_common.secagg.ring import MAX_COHORT, MIN_COHORT

MAX_BYTES = 2**16


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, str_strip_whitespace=True, coerce_numbers_to_str=True)

    @model_validator(mode="before")
    @classmethod
    def _forgive_spelling(cls, typed: Any) -> Any:
        """Case and dashes do not matter. An unknown key is refused, since a mistyped one would be silently unset."""
        if not isinstance(typed, dict):
            return typed
        values = {key.lower().replace("-", "_"): value for key, value in typed.items()}
        for key in values.keys() - cls.model_fields.keys():
            choices = difflib.get_close_matches(key, cls.model_fields, 1) or cls.model_fields
            raise ValueError(f"there is no setting {key!r}; try {' or '.join(choices)}")
        return values


class RoomSettings(Section):
    source: str = ""


class PrivacySettings(Section):
    epsilon: float = Field(default=Budget.epsilon, ge=0.5, le=20)
    delta: float = Field(default=Budget.delta, ge=1e-12, le=1e-3)
    min_cohort: int = Field(default=MIN_COHORT, ge=MIN_COHORT, le=MAX_COHORT)
    train: bool = True
    """Whether to take part in rounds. A home that does not still gets models."""
    train_unaccounted: bool = False
    """Whether to federate a recipe such as `rfbp`, whose updates are masked but have no privacy budget."""

    @property
    def budget(self) -> Budget:
        return Budget(self.epsilon, self.delta)


class PageSettings(Section):
    host: IPv4Address = IPv4Address("127.0.0.1")
    """An address of this machine on which the page listens besides loopback. 0.0.0.0 means all."""
    port: int = Field(default=8732, ge=0, le=65535)
    name: str = ""
    """A host name by which the page may be opened. Addresses and `localhost` need none."""
    ingress: IPv4Address | None = None
    """A proxy that signs people in itself. What comes from this address needs no token."""
    radios: list[str] = Field(default_factory=list)
    """Sources that the page may offer besides USB boards and radios on the network."""

    @field_validator("host", mode="before")
    @classmethod
    def _by_name(cls, typed: Any) -> Any:
        typed = str(typed).strip().lower()
        return "127.0.0.1" if typed in ("", "localhost") else typed


class MqttSettings(Section):
    host: str = Field(default="", pattern=r"^[\w.:-]*$")
    port: int = Field(default=1883, ge=1, le=65535)
    username: str = ""
    password: SecretStr = SecretStr("")
    tls: bool = False
    discovery_prefix: str = Field(default="homeassistant", pattern=r"^[\w-]+(/[\w-]+)*$")

    @field_validator("host", mode="before")
    @classmethod
    def _alone(cls, typed: Any) -> Any:
        if "/" in str(typed) or str(typed).count(":") == 1:
            raise ValueError("give the broker's name or address alone, and its port as mqtt.port")
        return typed

    @field_validator("password", mode="before")
    @classmethod
    def _untouched(cls, typed: Any) -> Any:
        """Spaces at its ends count."""
        return SecretStr(str(typed))


class Settings(BaseSettings, Section):
    model_config = SettingsConfigDict(env_prefix="HUSHWAVE_", env_nested_delimiter="__", env_ignore_empty=True)

    recipe: str = DEFAULT
    """For rooms enrolled from now on."""
    rooms: dict[str, RoomSettings] = Field(default_factory=dict)
    privacy: PrivacySettings = PrivacySettings()
    page: PageSettings = PageSettings()
    mqtt: MqttSettings = MqttSettings()

    @field_validator("rooms")
    @classmethod
    def _one_spelling(cls, typed: dict[str, RoomSettings]) -> dict[str, RoomSettings]:
        """The environment's keys are lower case, and come last."""
        rooms: dict[str, RoomSettings] = {}
        for name, room in typed.items():
            rooms[tidy_name(name, rooms)] = room
        return rooms

    @classmethod
    def settings_customise_sources(
        cls,
        settings_cls: type[BaseSettings],
        init_settings: PydanticBaseSettingsSource,
        env_settings: PydanticBaseSettingsSource,
        dotenv_settings: PydanticBaseSettingsSource,
        file_secret_settings: PydanticBaseSettingsSource,
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        return env_settings, init_settings

    @classmethod
    def checked(cls, document: tomlkit.TOMLDocument, path: Path) -> Self:
        try:
            return cls(**{key.lower(): value for key, value in document.unwrap().items()})
        except ValidationError as error:
            problems = "; ".join(
                f"{'.'.join(map(str, problem['loc'])) or 'top level'}: {problem['msg'].removeprefix('Value error, ')}"
                for problem in error.errors()
            )
        except SettingsError as error:
            problems = str(error)
        raise HushwaveError(f"A setting is wrong ({problems}). Correct it in {path} or in its HUSHWAVE_ variable.")


def read_settings(path: Path) -> Settings:
    return Settings.checked(_document(path), path)


def change_settings(path: Path, changes: Mapping[Sequence[str], str | int | float | bool | None]) -> None:
    """Sets keys such as `("rooms", "Hall", "source")`, or removes them for None. Comments and layout stay."""
    document = _document(path)
    for (*sections, key), value in changes.items():
        table: MutableMapping[str, Any] = document
        for section in sections:
            table = table.setdefault(_as_typed(section, table), {})
        if value is None:
            table.pop(_as_typed(key, table), None)
        else:
            table[_as_typed(key, table)] = value
    Settings.checked(document, path)
    write_atomically(path, tomlkit.dumps(document).encode())


def _as_typed(key: str, table: Mapping[str, Any]) -> str:
    return tidy_name(key, table)


def _document(path: Path) -> tomlkit.TOMLDocument:
    if not path.exists():
        return tomlkit.document()
    if path.stat().st_size > MAX_BYTES:
        raise HushwaveError(
            f"{path} is over {MAX_BYTES // 1024} kB, which no settings need. Check that it is the file."
        )
    try:
        return tomlkit.parse(path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise HushwaveError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except (TOMLKitError, RecursionError) as error:
        raise HushwaveError(
            f'{path} is not valid TOML: {error}. A setting looks like: source = "serial:/dev/ttyUSB0"'
        ) from None

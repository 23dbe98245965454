"""What the reader guessed or left out, to tell the user."""

from dataclasses import dataclass

SOURCE_HINT = "Under the source table's meta.weir, set {name} to {value}."
GUESSED_ENCODING = "guessed_encoding"
UNCERTAIN_READING = "uncertain_reading"


@dataclass(frozen=True)
class Note:
    text: str
    when: str = "If that is wrong"
    setting: tuple[str, str] | None = None
    """The name and value of the setting to use in that case."""
    check: str | None = None
    """The input check that it fails. A note without one is only printed."""

    def say(self, hint: str = SOURCE_HINT) -> str:
        """Write it out. `hint` says how to give a setting, which differs between commands."""
        if self.setting is None:
            return self.text
        how = hint.format(name=self.setting[0], value=self.setting[1])
        return f"{self.text}. {self.when}, {how[0].lower()}{how[1:]}"

"""The header of an SGF game: its size, komi, handicap and rules, as each server writes them."""

import contextlib

from kosumi.base.errors import KosumiError, RecordError
from kosumi.board.geometry import MAX_SIZE, MIN_SIZE
from kosumi.game.komi import checked_komi, normalised, read_komi, rules_for_komi, usual_komi
from kosumi.game.rules import Rules, parse_rules
from kosumi.records.sgf import Node, text_of

_KEYS = frozenset(["GM", "SZ", "KM", "KO", "RU", "HA", "RE", "AP", "DT"])
# Chinese records count komi in stones, which are worth two points each.
_KOMI_IN_STONES = (2.75, 3.25, 3.75)
# Fox writes hundredths of a point or of a stone. These are known even without Fox's name.
_KOMI_IN_HUNDREDTHS = {275: 5.5, 325: 6.5, 350: 7, 375: 7.5, 550: 5.5, 650: 6.5, 700: 7, 750: 7.5}


class Header:
    """The properties that describe a game as a whole. They may be in any node of its main line."""

    def __init__(self, nodes: list[Node]) -> None:
        self._texts: dict[str, str] = {}
        for node in nodes:
            for key in _KEYS.intersection(node):
                texts = list(dict.fromkeys(filter(None, map(text_of, node[key]))))
                if len(texts) > 1 and key in ("SZ", "HA"):
                    raise RecordError(f"{key} is both {texts[0][:20]!r} and {texts[1][:20]!r}")
                if texts:
                    self._texts.setdefault(key, " ".join(texts) if key == "AP" else texts[0])
        self.is_from_fox = "foxwq" in self.text("AP")
        self.is_from_kosumi = self.text("AP").startswith("kosumi")

    def text(self, key: str) -> str:
        """Return a property as it is written, or "" if the game lacks it."""
        return self._texts.get(key, "")

    def size(self) -> int:
        """Return the size of the board, which is 19 unless the record gives another."""
        text = self.text("SZ") or "19"
        sides = {side.strip().lstrip("0") for side in text.split(":")}
        if len(sides) != 1 or (side := sides.pop()) not in map(str, range(MIN_SIZE, MAX_SIZE + 1)):
            raise RecordError(
                f"the board must be a square of {MIN_SIZE} to {MAX_SIZE}, not {text[:20]!r}"
            )
        return int(side)

    def handicap(self) -> int | None:
        """Return the handicap that the record states, or None if only the stones can tell.

        Fox writes HA[0] even in handicap games. Our own records state every handicap.
        """
        if not (text := self.text("HA")):
            return 0 if self.is_from_kosumi else None
        try:
            handicap = max(int(float(normalised(text).removesuffix("子").replace(",", "."))), 0)
        except (ValueError, OverflowError):
            raise RecordError(f"HA should be a number, not {text[:20]!r}") from None
        return None if self.is_from_fox and not handicap else handicap

    def rules(self, komi: float | None) -> tuple[Rules, bool]:
        """Return the best rules to use, and whether they are exactly the ones that RU names."""
        try:
            rules, unsupported = parse_rules(self.text("RU"))
        except KosumiError:
            return rules_for_komi(komi), False
        return rules, not unsupported

    def komi(self, handicap: int) -> float | None:
        """Return the komi in points, or None if the record gives none."""
        komi = read_komi(self.text("KM")) if self.text("KM") else None
        if komi is None and self.text("KO"):  # This is Sina's komi. In standard SGF, KO is empty.
            with contextlib.suppress(KosumiError):
                komi = read_komi(self.text("KO"))
        if self.is_from_fox and not komi:  # Fox leaves the usual komi out, or writes 0 for it.
            return usual_komi(self.rules(None)[0], handicap)
        if komi is None:
            return None
        if self.is_from_kosumi:
            return checked_komi(komi)
        if komi in _KOMI_IN_HUNDREDTHS:
            return float(_KOMI_IN_HUNDREDTHS[int(komi)])
        if self.is_from_fox and komi % 25 == 0:
            komi /= 100 if komi % 50 == 0 else 50
        if abs(komi) > max(self.size() ** 2, 100):
            raise RecordError(
                f"a komi of {komi:g} is more than the whole board: write KM in points"
            )
        return 2 * komi if komi in _KOMI_IN_STONES else checked_komi(komi)

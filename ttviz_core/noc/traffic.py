"""The transfers and link demand of one timeline that pass a filter, as queries to build on."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from ttviz_core.engine.database import Database, Query
from ttviz_core.noc.answers import LAST_STEP, Spot, TrafficFilter

STEPS = "timeline_id = $timeline AND timestep BETWEEN $first AND $last"
AT_CELL = """chip = $at_chip AND "row" = $at_row AND col = $at_col"""

_EVERYTHING = TrafficFilter()


@dataclass(frozen=True)
class Traffic:
    database: Database
    timeline_id: int = 1
    chosen: TrafficFilter = _EVERYTHING

    def during(self, first: int, last: int) -> "Traffic":
        return replace(self, chosen=self.chosen.during(first, last))

    def query(self, sql: str, spot: Spot | None = None, **parameters: object) -> Query:
        """`$timeline` is the timeline's id. The filter's fields are bound by name, and the spot's as `$at_chip` etc."""
        bound = vars(self.chosen) | {"timeline": self.timeline_id} | parameters
        if spot:
            bound |= {f"at_{name}": value for name, value in vars(spot).items()}
        return self.database.query(sql, **bound)

    def transfers(self, spot: Spot | None = None) -> Query:
        """All that pass the filters, or those through one link or cell."""
        if spot is None and self.chosen.noc is None and self.chosen.chip is None:
            return self.query(f"FROM {self._matching()} WHERE {self._in_time()}")
        through = f"{AT_CELL} AND link = coalesce($at_link, link)" if spot else "true"
        crossing = f"(FROM {self._route_links()} WHERE {through})"
        return self.query(f"FROM {self._matching()} t SEMI JOIN {crossing} USING (transfer_id)", spot)

    def demand(self, *, per_step: bool = False) -> Query:
        """With a filter on transfers, only the links that those cross; the demand shown is still that of all."""
        rows = f"FROM npe_link_demand d WHERE {STEPS} {self._link_tests()}"
        if not self.chosen.picks_transfers:
            return self.query(rows)
        same_link = """l.chip = d.chip AND l."row" = d."row" AND l.col = d.col AND l.link = d.link"""
        if not per_step:
            return self.query(f"{rows} AND EXISTS (FROM {self._route_links()} l WHERE {same_link})")
        active = f"(SELECT timestep, unnest(active_transfers) AS transfer_id FROM npe_timesteps WHERE {STEPS})"
        crossed = f"(FROM {active} JOIN {self._route_links()} USING (transfer_id))"
        return self.query(f"{rows} AND EXISTS (FROM {crossed} l WHERE {same_link} AND l.timestep = d.timestep)")

    def _route_links(self) -> str:
        """SQL for the route links that pass the filters, of segments in flight within the timesteps."""
        return f"""(
            SELECT l.* FROM npe_route_links l SEMI JOIN {self._matching()} USING (transfer_id)
            WHERE timeline_id = $timeline {self._link_tests()} AND {self._in_time()})"""

    def _link_tests(self) -> str:
        return _tests_in_use({"starts_with(link, $noc)": self.chosen.noc, "chip = $chip": self.chosen.chip})

    def _matching(self) -> str:
        tests = {
            "event_type = $event_type": self.chosen.event_type,
            "is_fabric = $is_fabric": self.chosen.is_fabric,
            "starts_with(zone || '/', $zone || '/')": self.chosen.zone,
        }
        return f"(FROM npe_transfers WHERE timeline_id = $timeline {_tests_in_use(tests)})"

    def _in_time(self) -> str:
        if (self.chosen.first, self.chosen.last) == (0, LAST_STEP):
            return "true"
        return f"""start_cycle <= (SELECT max(end_cycle) FROM npe_timesteps WHERE {STEPS})
            AND end_cycle > (SELECT min(start_cycle) FROM npe_timesteps WHERE {STEPS})"""


def _tests_in_use(value_by_test: Mapping[str, object]) -> str:
    return "".join(f" AND {test}" for test, value in value_by_test.items() if value is not None)

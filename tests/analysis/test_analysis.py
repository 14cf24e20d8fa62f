"""The JSON analysis protocol."""

import json

import pytest
from helpers import corner, finished, run
from hypothesis import given, settings
from hypothesis import strategies as st

from kosumi.analysis import server as protocol
from kosumi.analysis.queries import read_query
from kosumi.mcts.settings import never
from kosumi.players.spec import PlayerSettings

QUERY = {
    **{"id": "a", "rules": "chinese", "komi": 7.5, "boardXSize": 9, "boardYSize": 9},
    **{"moves": [["B", "E5"], ["W", "C3"]], "maxVisits": 20},
}
ENDLESS = {"maxVisits": 10_000_000}


class AnalysisClient:
    def __init__(self, model):
        self.replies = []
        self.engine = protocol.AnalysisEngine(model, PlayerSettings(seed=1), self.replies.append)

    def send(self, **fields):
        self.engine.receive(json.dumps(fields if "action" in fields else QUERY | fields).encode())

    def finals(self):
        return [
            (r["id"], r["turnNumber"]) for r in self.replies if r.get("isDuringSearch") is False
        ]

    def work(self, until=lambda: False):
        while self.engine.is_busy and not until():
            self.engine.work(never)
        return self.replies

    def ask(self, **fields):
        self.replies.clear()
        self.send(**fields)
        return self.work()[-1]


@pytest.fixture
def client(stub_model):
    return AnalysisClient(stub_model)


def test_a_handicap_that_is_sent_as_moves_earns_white_its_points(model):
    query = QUERY | {"moves": [["B", "C3"], ["B", "G7"], ["W", "E5"]]}
    assert read_query(query, model, 1, 1).game_at(3).handicap == 2


def test_a_point_may_be_given_by_its_column_and_row_from_the_top_left(model):
    def read(*points):
        stone, move, avoided = points
        fields = {"initialStones": [["W", stone]], "moves": [["B", move]], "maxVisits": None}
        fields["avoidMoves"] = [{"player": "W", "moves": [avoided], "untilDepth": 1}]
        query = read_query(QUERY | fields, model, 1, 1)
        return str(query.game_at(1)), query.avoided

    assert read("(0,0)", "(2, 6)", "(8,1)") == read("A9", "C3", "J8")


def test_settings_that_are_ignored_get_a_warning_and_one_line_on_standard_error(client, capsys):
    for _ in range(2):
        reply = client.ask(overrideSettings={"wideRootNoise": 0.04, "antiMirror": True}, x=1)
        assert reply["moveInfos"]
        assert [(each["id"], each["field"], each["warning"]) for each in client.replies[:-1]] == [
            ("a", "x", "kosumi ignores the field x"),
            ("a", "overrideSettings", "kosumi ignores these settings: antiMirror"),
        ]
    assert capsys.readouterr().err.count("antiMirror") == 1


def test_a_whole_number_may_be_written_with_a_decimal_point(client):
    assert client.ask(maxVisits=5.0, boardXSize=9.0)["rootInfo"]["visits"] == 5


@pytest.mark.parametrize(
    ("action", "field"), [("terminate", "terminateId"), ("dance", "action"), (None, "action")]
)
def test_a_bad_action_gets_an_error_and_ends_nothing(client, action, field):
    client.send()
    client.send(id="x", action=action)
    ((reply),) = client.replies
    assert (reply["id"], reply["field"], "error" in reply) == ("x", field, True)
    assert client.engine.is_busy


def test_a_reply_has_what_katrain_needs(client):
    options = dict.fromkeys(["includeOwnership", "includeMovesOwnership", "includePolicy"], True)
    reply = client.ask(**options, overrideSettings={"wideRootNoise": 0.04, "maxTime": 8})
    assert client.replies == [reply]
    assert (reply["id"], reply["turnNumber"], reply["rootInfo"]["visits"]) == ("a", 2, 20)
    assert sum(move["visits"] for move in reply["moveInfos"]) == 19
    for order, move in enumerate(reply["moveInfos"]):
        assert (move["order"], move["pv"][0], len(move["ownership"])) == (order, move["move"], 81)
    policy = reply["policy"]
    assert [at for at, prior in enumerate(policy) if prior < 0] == [40, 56]  # E5 and C3.
    assert (len(policy), sum(policy) + 2) == (82, pytest.approx(1, abs=1e-3))


@pytest.mark.parametrize(("view", "sign"), [(None, 1), ("WHITE", -1), ("SIDETOMOVE", -1)])
def test_figures_are_blacks_unless_asked_otherwise(model, view, sign):
    reply = AnalysisClient(model).ask(
        moves=[],
        initialStones=[[colour[0].upper(), point] for colour, point in finished().setup],
        initialPlayer="W",
        komi=-20,
        includeOwnership=True,
        overrideSettings={"reportAnalysisWinratesAs": view},
    )
    best = reply["moveInfos"][0]
    assert (reply["rootInfo"]["currentPlayer"], best["move"]) == ("W", "pass")
    assert sign * reply["rootInfo"]["scoreLead"] > 15 < sign * best["scoreLead"]
    assert sign * (reply["rootInfo"]["winrate"] - 0.5) > 0.3
    assert sign * reply["ownership"][0] > 0.5 < -sign * reply["ownership"][8]


def test_each_turn_gets_one_final_reply_in_order_of_priority(client):
    client.send(analyzeTurns=[0, 1, 2, 2], priorities=[1, -5, 3, 3])
    client.send(id="b", priority=2)
    client.work()
    assert client.finals() == [("a", 2), ("b", 2), ("a", 0), ("a", 1)]


def test_a_long_search_reports_gives_way_and_can_be_ended(client, monkeypatch):
    monkeypatch.setattr(protocol, "_SECONDS_BEFORE_SHARING", 0.05)
    client.send(**ENDLESS, priority=5, reportDuringSearchEvery=0.01)
    client.work(until=lambda: len(client.replies) > 1)
    for name, priority in [("low", 0), ("high", 9), *((f"higher {n}", 10) for n in range(4))]:
        client.send(id=name, priority=priority)
    client.work(until=lambda: ("low", 2) in client.finals())
    assert [name for name, _ in client.finals()][-2:] == ["high", "low"]
    client.send(id="b", analyzeTurns=[0, 1])
    client.replies.clear()
    client.send(id="x", action="terminate", terminateId="b", turnNumbers=[1])
    client.send(id="y", action="terminate", terminateId="a")
    echo, unsearched, _, ended = client.replies
    assert echo == {"id": "x", "action": "terminate", "terminateId": "b", "turnNumbers": [1]}
    assert unsearched == {"id": "b", "turnNumber": 1, "isDuringSearch": False, "noResults": True}
    assert (ended["id"], ended["isDuringSearch"], ended["rootInfo"]["visits"] > 1) == (
        "a",
        False,
        True,
    )
    client.send(id="z", action="terminate_all")
    assert not client.engine.is_busy


def test_a_time_limit_ends_a_search(client):
    assert client.ask(**ENDLESS, overrideSettings={"maxTime": 0.15})["rootInfo"]["visits"] > 1


def test_avoided_and_allowed_moves(client):
    best = client.ask()["moveInfos"][0]["move"]
    reply = client.ask(
        avoidMoves=[{"player": "B", "moves": [best], "untilDepth": 1}], includePolicy=True
    )
    assert best not in [move["move"] for move in reply["moveInfos"]]
    assert reply["policy"].count(-1) == 2
    reply = client.ask(allowMoves=[{"player": "B", "moves": ["A1"], "untilDepth": 1}])
    assert [move["move"] for move in reply["moveInfos"]] == ["A1"]


@pytest.mark.parametrize(
    "rules",
    ["japanese", "korean", "aga", "tromp-taylor", "new zealand", "stone_scoring", {"ko": "SIMPLE"}],
)
def test_katrains_rule_sets(client, rules):
    assert client.ask(rules=rules, maxVisits=2)["moveInfos"]
    assert [r["field"] for r in client.replies if "warning" in r] == ["rules"] * (
        rules == "stone_scoring"
    )


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"boardYSize": 13}, "square boards"),
        ({"boardXSize": 25, "boardYSize": 25}, "only on boards"),
        ({"moves": [["B", "E5"], ["W", "E5"]]}, "Illegal move 1: E5"),
        ({"moves": [["B"]]}, "length of 2"),
        ({"initialStones": [["B", "T19"]]}, "not on a 9x9 board"),
        ({"analyzeTurns": [3]}, "from 0 to 2"),
        ({"maxVisits": 0}, "at least 1"),
        ({"komi": "7.5"}, "must be a number"),
        ({"komi": 1e308}, "from -1000 to 1000"),
        ({"moves": [["B", "(9,0)"]]}, "not on a 9x9 board"),
        ({"boardXSize": None}, "boardXSize is missing"),
        ({"overrideSettings": {"maxTime": -1}}, "at least 0"),
        ({"rules": "klingon"}, "unknown rules"),
        ({"avoidMoves": [{"player": "B", "moves": ["E5"]}]}, "untilDepth is missing"),
    ],
)
def test_a_bad_query_gets_an_error_with_its_id(client, fields, cause):
    reply = client.ask(**fields)
    assert (reply["id"], reply["field"] in fields, client.replies) == ("a", True, [reply])
    assert cause in reply["error"]


_JSON = st.recursive(
    st.sampled_from([None, True, 0, 1, -1, 2.5, 1e300, "", "B", "pass", "D4", "(1,1)"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(
            st.sampled_from(["player", "moves", "untilDepth", "ko", "maxTime"]), inner
        )
    ),
    max_leaves=6,
)
_FIELDS = [*QUERY.keys() - {"id"}, "initialStones", "initialPlayer", "analyzeTurns", "priorities"]
_FIELDS += ["avoidMoves", "allowMoves", "overrideSettings", "whiteHandicapBonus", "analysisPVLen"]


@pytest.fixture(scope="module")
def shared_client(stub_model):
    return AnalysisClient(stub_model)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from(sorted(_FIELDS)), _JSON, min_size=1, max_size=2))
def test_any_query_gets_a_result_or_an_error_that_names_a_field(shared_client, fields):
    reply = shared_client.ask(**fields | {"maxVisits": 2})
    assert reply["id"] == "a"
    assert "field" in reply if "error" in reply else reply["moveInfos"]
    json.dumps(reply, allow_nan=False)


def test_the_command_finishes_its_queue_when_the_input_ends():
    lines = [
        "\ufeff" + json.dumps({"id": "v", "action": "query_version"}) + "\r",
        "",
        '{"id": "cut", "moves": [',
        "[" * 100_000,
        '{"id": "half", "rules": "\\ud800", "komi": NaN}',
        '{"id": "long", "x": "' + "x" * protocol.LONGEST_LINE,
        json.dumps(QUERY | {"analyzeTurns": [0, 2]}),
    ]
    done = run("analysis", text="\n".join(lines))
    replies = [json.loads(line) for line in done.stdout.splitlines()]
    assert [reply.get("id") for reply in replies] == ["v", "cut", None, "half", "long", "a", "a"]
    assert ["error" in reply for reply in replies] == [False, True, True, True, True, False, False]
    assert (done.returncode, "ready" in done.stderr, "error" in done.stderr) == (0, True, False)
    assert "Failed in" not in done.stderr


def test_a_problem_is_searched_alone_unless_the_client_says_otherwise(client):
    stones = corner("XXXXX OOOOX ...OX", size=19).setup
    problem = {"boardXSize": 19, "boardYSize": 19, "moves": [], "initialStones": stones}

    def looks_far(**fields):
        reply = client.ask(**problem, includePolicy=True, includeMovesOwnership=True, **fields)
        return reply["policy"][0] >= 0

    assert not looks_far()
    assert looks_far(overrideSettings={"kosumiProblem": "off"})
    assert looks_far(avoidMoves=[{"player": "B", "moves": ["K10"], "untilDepth": 1}])
    problem["moves"] = [["B", "Q16"], ["W", "Q4"]]
    assert looks_far()
    assert not looks_far(overrideSettings={"kosumiProblem": "A1:F4"})
    refused = client.ask(**problem, overrideSettings={"kosumiProblem": "K10:L11"})
    assert (refused["field"], "both colours" in refused["error"]) == ("overrideSettings", True)

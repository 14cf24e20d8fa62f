"""Playing a game against the engine in the terminal."""

from kosumi.base.errors import KosumiError
from kosumi.game.game import Game
from kosumi.game.notation import Colour
from kosumi.nn.model import Model
from kosumi.players.player import RESIGN, Player
from kosumi.scoring import report

_HELP = "Type a point such as D4, or pass, undo, resign or quit. Black is X and White is O."


def play_in_terminal(game: Game, human: Colour, engine: Player, model: Model) -> None:
    """Play until someone resigns or quits, or until two passes, and then show the count."""
    print(_HELP)
    while not game.is_over:
        goes_on = _human_turn(game, human) if game.to_play == human else _engine_turn(game, engine)
        if not goes_on:
            return
    print(f"\n{report.describe(report.score_game(game, model))}")


def _engine_turn(game: Game, engine: Player) -> bool:
    """Play the engine's move, and return whether the game goes on."""
    move = engine.choose(game)
    if move == RESIGN:
        print("kosumi resigns. You win.")
        return False
    game.play(move)
    print("kosumi passes." if move == "pass" else f"kosumi plays {move}.")
    return True


def _human_turn(game: Game, human: Colour) -> bool:
    """Ask until the user gives a valid command, and return whether the game goes on."""
    print(f"\n{game}")
    while True:
        try:
            word = input(f"{human.title()}: ").strip().lower()
            if word == RESIGN:
                print("You resign. kosumi wins.")
            if word in ("quit", RESIGN):
                return False
            if word == "undo":
                if not any(colour == human for colour, _ in game.moves):
                    raise KosumiError("there is no move of yours to take back")
                game.undo()
                game.undo()
            else:
                game.play(word)
            return True
        except KosumiError as error:
            print(f"{error}." if word not in ("", "help", "?") else _HELP)
        except EOFError:
            print()
            return False

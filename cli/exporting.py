"""What `export` and `firmware` share: judging an export by driving, and showing the result."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Option

from raydrive.sim.errors import InputError

from .output import print_table

if TYPE_CHECKING:
    from raydrive.agent.policy import Policy
    from raydrive.agent.quantise import Verdict
    from raydrive.firmware_stub.policy import Export
    from raydrive.sim.pilot.tables import Limits

Float32 = Annotated[bool, Option("--float32", help="Keep float weights in the C, instead of 8 bits.")]


class JudgedC(NamedTuple):
    export: "Export"
    verdict: "Verdict"
    precision: str

    def facts(self) -> dict[str, object]:
        budget = self.export.budget
        needs = {"flash_bytes": budget.flash_bytes, "ram_bytes": budget.ram_bytes}
        return verdict_facts(self.verdict, self.precision) | needs

    def show(self) -> None:
        budget = self.export.budget
        print_verdict(self.verdict, self.precision)
        print(f"The policy needs about {budget.flash_bytes:,} bytes of flash and {budget.ram_bytes:,} of RAM.")


def judged_c(policy: "Policy", float32: bool, episodes: int, seed: int, limits: "Limits" = None) -> JudgedC:
    from raydrive.agent.quantise import for_chip, judge
    from raydrive.firmware_stub.policy import c_export

    chip = for_chip(policy, float32=float32)
    verdict = judge(policy, chip.network, episodes, seed)
    refuse_damage(verdict, "Use --float32")
    return JudgedC(c_export(replace(chip, limits=limits)), verdict, "float32" if float32 else "int8")


def refuse_damage(verdict: "Verdict", remedy: str) -> None:
    if verdict.damage:
        raise InputError(
            f"Quantising has damaged this policy: {verdict.damage}, over {verdict.original.episodes:,} episodes. "
            f"Nothing was written. {remedy}, or train it with another seed."
        )


def verdict_facts(verdict: "Verdict", precision: str) -> dict[str, object]:
    return {"precision": precision, "original": verdict.original, "exported": verdict.exported}


def print_verdict(verdict: "Verdict", precision: str) -> None:
    rows = [
        [
            name,
            f"{score.passed_mean:.1f}",
            f"{score.success_rate:.1%}",
            *(f"{share:.1%}" for share in (score.crash_rate, score.stuck_rate, score.filtered_share)),
        ]
        for name, score in (("as trained", verdict.original), (f"exported, {precision}", verdict.exported))
    ]
    print_table(
        ["Policy", "Passes", "Success", "Crashes", "Stuck", "Reflex"],
        rows,
        f"{verdict.original.episodes:,} episodes each",
    )

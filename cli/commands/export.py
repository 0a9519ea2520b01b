from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from raydrive.sim.errors import InputError

from ..options import Episodes, Force, Json, PolicyName, Seed
from ..output import print_json, print_table

if TYPE_CHECKING:
    from raydrive.agent.policy import Policy
    from raydrive.agent.quantise import Verdict
    from raydrive.firmware_stub.policy import Export

Float32 = Annotated[bool, Option("--float32", help="Keep float weights in the C, instead of 8 bits.")]


class Format(StrEnum):
    ONNX = "onnx"
    C = "c"


def command(
    policy: PolicyName,
    out: Annotated[Path, Option(help="The file to write for ONNX, or the folder for C.")],
    format: Annotated[Format, Option(case_sensitive=False, help="ONNX for a computer, C for a chip.")] = Format.ONNX,
    int8: Annotated[bool, Option("--int8", help="Store the ONNX file's weights in 8 bits, as C does.")] = False,
    float32: Float32 = False,
    episodes: Episodes = 1000,
    seed: Seed = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a policy as an ONNX file, or as C for a microcontroller. One in 8 bits must first prove that it drives."""
    if int8 and float32:
        raise InputError("Choose --int8 or --float32, not both.")
    from raydrive.agent.policy import Policy

    source = Policy.load(policy)
    verdict: Verdict | None
    if format is Format.C:
        from raydrive.firmware_stub.policy import FILE_NAMES, check_free, write_folder

        check_free(out, FILE_NAMES, force)
        export, verdict = judged_c(source, float32, episodes, seed)
        write_folder(out, export.files, force)
        sizes = {"flash_bytes": export.budget.flash_bytes, "ram_bytes": export.budget.ram_bytes}
        summary = f"Wrote {out}. {describe_needs(export)} Start from rdp_policy.h."
    else:
        size, verdict = _write_onnx(source, out, int8, episodes, seed, force)
        sizes, summary = {"file_bytes": size}, f"Wrote {out} ({size:,} bytes)."

    precision = "int8" if int8 or (format is Format.C and not float32) else "float32"
    if json:
        scores = {"original": verdict.original, "exported": verdict.exported} if verdict else {}
        print_json({"out": out, "format": format, "precision": precision} | sizes | scores)
        return
    if verdict:
        print_verdict(verdict, precision)
    print(summary)


def judged_c(policy: "Policy", float32: bool, episodes: int, seed: int) -> tuple["Export", "Verdict"]:
    from raydrive.agent.quantise import for_chip, judge
    from raydrive.firmware_stub.policy import c_export

    chip = for_chip(policy, float32=float32)
    verdict = judge(policy, chip.network, episodes, seed)
    _refuse_damage(verdict, "Use --float32")
    return c_export(chip), verdict


def describe_needs(export: "Export") -> str:
    budget = export.budget
    return f"The policy needs about {budget.flash_bytes:,} bytes of flash and {budget.ram_bytes:,} of RAM."


def print_verdict(verdict: "Verdict", precision: str) -> None:
    rows = [
        [name, f"{score.passed_mean:.1f}", f"{score.success_rate:.1%}", f"{score.crash_rate:.1%}"]
        for name, score in (("as trained", verdict.original), (f"exported, {precision}", verdict.exported))
    ]
    print_table(["Policy", "Passes", "Success", "Crashes"], rows, f"{verdict.original.episodes:,} episodes each")


def _write_onnx(
    policy: "Policy", out: Path, int8: bool, episodes: int, seed: int, force: bool
) -> tuple[int, "Verdict | None"]:
    from raydrive.sim.files import write_atomically

    if out.is_dir():
        raise InputError(f"{out} is a folder. Give --out a file's name, such as {out / 'robot.onnx'}.")
    if out.exists() and out.samefile(policy.path):
        raise InputError(f"{out} is the policy that is being exported. Choose another --out.")
    if out.exists() and not force:
        raise InputError(f"{out} already exists. Choose another --out, or replace it with --force.")
    verdict = None
    if int8:
        from raydrive.agent.quantise import judge, small_onnx

        original, policy = policy, small_onnx(policy)
        verdict = judge(original, policy, episodes, seed)
        _refuse_damage(verdict, "Leave out --int8")
    write_atomically(out, policy.model)
    return len(policy.model), verdict


def _refuse_damage(verdict: "Verdict", remedy: str) -> None:
    if verdict.damage:
        raise InputError(
            f"Quantising has damaged this policy: {verdict.damage}, over {verdict.original.episodes:,} episodes. "
            f"Nothing was written. {remedy}, or train it with another seed."
        )

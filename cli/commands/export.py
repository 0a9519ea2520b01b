from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from raydrive.sim.errors import InputError
from raydrive.sim.files import check_writable, write_atomically

from ..exporting import Float32, judged_c, print_verdict, refuse_damage, verdict_facts
from ..options import BatchSeed, Episodes, Force, Json, PolicyName
from ..output import print_json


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
    seed: BatchSeed = 0,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a policy as an ONNX file, or as C for a microcontroller. One in 8 bits must first prove that it drives."""
    if int8 and float32:
        raise InputError("Choose --int8 or --float32, not both.")
    if format is Format.C:
        facts = _export_c(policy, out, float32, episodes, seed, force, quiet=json)
    else:
        facts = _export_onnx(policy, out, int8, episodes, seed, force, quiet=json)
    if json:
        print_json({"out": out, "format": format} | facts)


def _export_c(
    name: str, out: Path, float32: bool, episodes: int, seed: int, force: bool, quiet: bool
) -> dict[str, object]:
    from raydrive.agent.policy import Policy
    from raydrive.firmware_stub.policy import FILE_NAMES, check_free, write_folder

    policy = Policy.load(name)
    check_free(out, FILE_NAMES, force)
    judged = judged_c(policy, float32, episodes, seed)
    write_folder(out, judged.export.files, force)
    if not quiet:
        judged.show()
        print(f"Wrote {out}. Compile its .c files with your own, and start from rdp_policy.h.")
    return judged.facts()


def _export_onnx(
    name: str, out: Path, int8: bool, episodes: int, seed: int, force: bool, quiet: bool
) -> dict[str, object]:
    from raydrive.agent.policy import Policy

    policy = Policy.load(name)
    if out.is_dir():
        raise InputError(
            f"{out} is a folder. Give --out a file's name, such as {out / 'robot.onnx'}, or add --format c."
        )
    if out.exists() and out.samefile(policy.path):
        raise InputError(f"{out} is the policy that is being exported. Choose another --out.")
    check_writable(out, force)
    facts: dict[str, object] = {}
    if int8:
        from raydrive.agent.quantise import judge, small_onnx

        original, policy = policy, small_onnx(policy)
        verdict = judge(original, policy, episodes, seed)
        refuse_damage(verdict, "Leave out --int8")
        facts = verdict_facts(verdict, "int8")
        if not quiet:
            print_verdict(verdict, "int8")
    write_atomically(out, policy.model)
    if not quiet:
        print(f"Wrote {out} ({len(policy.model):,} bytes).")
    return facts | {"file_bytes": len(policy.model)}

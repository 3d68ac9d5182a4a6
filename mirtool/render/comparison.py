"""What `crosscheck` prints."""

from textwrap import indent

from mirtool.analysis.divergence.explain import explain
from mirtool.render.chain import explanation_text, fact_line, fact_text
from mirtool.render.json_format import Json, function_fields
from mirtool.render.reasons import Wording, subject_name
from mirtool.render.style import Paint
from mirtool.render.verification import search_fields, witness_text
from mirtool.validate.crosscheck import MAX_WITNESS_SEARCHES, Comparison, Difference

NO_WITNESS = "The simulator found no two converged lanes that differ. The analysis may only be cautious.\n"


def _headline(difference: Difference) -> str:
    theirs, ours = ("uniform", "divergent") if difference.is_divergent else ("divergent", "uniform")
    return f"LLVM calls {subject_name(difference.subject)} {theirs}, and mirtool {ours}"


def comparison_text(comparison: Comparison, paint: Paint) -> str:
    result, pieces = comparison.result, []
    function, searched = result.function, 0
    for difference in comparison.differences:
        place = f"{function.source.name}:{fact_line(difference.fact, result)}: in {function.name}:"
        consequence = "" if difference.is_first_cause else "in consequence, "
        pieces.append(f"{paint('title', place)} {consequence}{_headline(difference)}\n")
        searched += difference.is_divergent
        if difference.is_first_cause:
            pieces.append(explanation_text(explain(difference.subject, result)).partition("\n")[2])
        if difference.witness:
            pieces.append(indent(witness_text(difference.witness), "  "))
        elif difference.is_divergent and difference.is_first_cause and searched <= MAX_WITNESS_SEARCHES:
            pieces.append(indent(NO_WITNESS, "  "))
    if comparison.unmatched:
        place = f"{function.source.name}:{function.definition.line}: in {function.name}:"
        why = "since LLVM rewrote the function as it read it"
        pieces.append(f"{place} {comparison.unmatched} verdicts were not compared, {why}\n")
    return "".join(pieces)


def comparison_fields(comparison: Comparison) -> Json:
    result, wording = comparison.result, Wording(comparison.result)
    differences = [
        {
            "subject": subject_name(difference.subject),
            "line": fact_line(difference.fact, result),
            "text": fact_text(difference.fact, result),
            "divergent": difference.is_divergent,
            "reason": (wording.cause if difference.is_divergent else wording.uniform)(difference.fact),
            "first_cause": difference.is_first_cause,
            **search_fields(difference.witness),
        }
        for difference in comparison.differences
    ]
    counts = {"compared": comparison.compared, "unmatched": comparison.unmatched}
    return function_fields(result.function) | counts | {"differences": differences}

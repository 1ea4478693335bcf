"""What a reader is told first, and what is folded away. The report's page and the end of a suite tell the same.

The paper comes first: each theorem that the runs bear on, with one bound of this project's. A surprise and a
user's claim are never folded. docs/report.md has the rules.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from krasulina_core.verification.paths import GAUSSIAN_BATCHES, LEAPS
from krasulina_core.verification.setting import ALGORITHM_1

from ..store.summary import VERDICTS, Summary
from ..wording import approximations, counted
from . import paper
from .conclusions import ERRATA, MAIN_RESULTS, UNEXPECTED, Conclusion, Judgement, gather
from .facts import Fact, best_and_worst, facts, verdict_in_brief
from .looseness import tightest
from .paper import Definition, Line, Theorem
from .proofs import MARK
from .sentences import is_proof_step, on_proof_steps, outcome

TRIAL = Definition("trial", "one run on fresh samples; the measured error is a mean over the trials")
PROVED = Definition(MARK, "Coq checks a proof, which is this project's own and not the paper's argument")
APPROXIMATIONS = {
    LEAPS: "an approximation: many tiny steps taken at once, which may miss a brief escape",
    GAUSSIAN_BATCHES: "an approximation: the noise of a large mini-batch, drawn as Gaussian",
}


@dataclass(frozen=True)
class Chapter:
    """One of the paper's theorems, and what the runs say of it."""

    theorem: Theorem
    # The theorem and its proposition, as far as they were judged as stated.
    claims: list[Conclusion]
    # The verdict whose run gives the main figure. None unless the theorem's own experiment was run.
    headline: Judgement | None
    best_bound: Conclusion | None

    @property
    def heading(self) -> str:
        result = MAIN_RESULTS[self.claims[0].id]
        return f"{result.name}: {result.gist}"

    @property
    def verdict(self) -> str:
        return verdict_in_brief(self.claims[0])

    @property
    def statement(self) -> list[Line]:
        """The hypotheses, and the conclusion of each claim that was judged."""
        lines = list(self.theorem.hypotheses)
        for claim_id in dict.fromkeys(claim.id for claim in self.claims):
            lines += self.theorem.conclusions[claim_id]
        return lines

    @property
    def facts(self) -> list[Fact]:
        """The first claim in full, and then the proposition and this project's bound in brief."""
        found = []
        for claim in self.claims:
            if claim.id in (self.theorem.id, self.claims[0].id):
                found += facts(claim)
            if claim.id != self.theorem.id:
                found.append(Fact(MAIN_RESULTS[claim.id].name, f"It {outcome(claim)}"))
        if best := self.best_bound:
            text = f"“{best.title}”. {paper.GAINS[best.id]} It {outcome(best, with_looseness=False)}"
            found.append(Fact("This project's best bound", text))
            found += self._looseness_of(best)
        return [fact for fact in found if fact.text]

    def _looseness_of(self, bound: Conclusion) -> list[Fact]:
        """How loose a bound is on the theorem's problems, where the two compare, and then on the others."""
        name = MAIN_RESULTS[self.theorem.id].name
        verdicts = {
            (judgement.run, judgement.entry.case): judgement.entry.verdict
            for claim in self.claims
            if claim.id == self.theorem.id
            for judgement in claim.judgements
        }
        inside, outside, unjudged = [], [], []
        for judgement in bound.judgements:
            verdict = verdicts.get((judgement.run, judgement.entry.case))
            if verdict is None:
                unjudged.append(judgement)
            elif verdict == "not_applicable":
                outside.append(judgement)
            else:
                inside.append(judgement)

        beyond = best_and_worst(outside)
        if beyond:
            beyond = f"The paper promises nothing for {self.theorem.leaves_out}. {beyond}"
        return [
            Fact(f"How loose that is, where {name} applies", best_and_worst(inside)),
            Fact(f"How loose that is, where {name} does not apply", beyond),
            Fact(f"How loose that is, where {name} was not judged", best_and_worst(unjudged)),
        ]


class Account:
    """The claims of some named runs, each given its place. `claims` has them all."""

    def __init__(self, summaries: Mapping[str, Summary]) -> None:
        self._summaries = list(summaries.values())
        self.claims = gather(summaries)
        self.chapters = [chapter for theorem in paper.THEOREMS if (chapter := _chapter(theorem, self.claims))]
        # A surprise is told here even if a chapter has it too.
        self.surprises = [claim for claim in self.claims if _is_news(claim)]

        told = [*self.surprises]
        for chapter in self.chapters:
            told += [*chapter.claims, *([chapter.best_bound] if chapter.best_bound else [])]
        rest = [claim for claim in self.claims if claim not in told]

        self.users = [claim for claim in rest if claim.origin == "user"]
        built_in = [claim for claim in rest if claim.origin != "user"]
        self.errata = [claim for claim in built_in if claim.section == ERRATA]
        self.papers_steps = [claim for claim in built_in if claim.origin == "paper" and is_proof_step(claim)]
        # The built-in claims that get a sentence each.
        applying = [
            claim for claim in built_in if claim.verdict != "not_applicable" and not is_proof_step(claim)
        ]
        self.others = [claim for claim in applying if self._is_asked_about(claim)]
        self.folded = [claim for claim in built_in if claim not in [*self.others, *self.errata]]

    def _is_asked_about(self, claim: Conclusion) -> bool:
        """Whether a claim is the paper's, or else was judged without the theorem that would stand before it."""
        if claim.origin == "paper":
            return True
        if not claim.judgements[0].entry.about_runs:
            return False
        return not any(claim.id in chapter.theorem.own_bounds for chapter in self.chapters)

    @property
    def shows_algorithm(self) -> bool:
        """Whether anything here is about Matrix Krasulina, as opposed to other rules alone."""
        cases = [case for summary in self._summaries for case in summary.cases.values()]
        return self.shows_paper or any(case.algorithm in ALGORITHM_1 for case in cases)

    @property
    def shows_paper(self) -> bool:
        """Whether a statement of the paper's is told of."""
        told = [*self.surprises, *self.others, *self.papers_steps]
        return bool(self.chapters) or any(claim.origin == "paper" for claim in told)

    @property
    def symbols(self) -> list[Definition]:
        return [*paper.PROBLEM_SYMBOLS, *(paper.BASIN_SYMBOLS if self.chapters else ())]

    @property
    def terms(self) -> list[Definition]:
        """What a proof and each approximation are, as far as anything that is told rests on them."""
        told = [claim for claim in self.claims if claim not in self.folded]
        used = approximations(
            judgement.entry.approximation for claim in told for judgement in claim.judgements
        )
        terms = [TRIAL, PROVED] if any(claim.proof for claim in told) else [TRIAL]
        if any(claim.id in paper.ON_OVERLAP for claim in told):
            terms.append(paper.OVERLAP)
        return terms + [Definition(name, meaning) for name, meaning in APPROXIMATIONS.items() if name in used]

    @property
    def on_papers_steps(self) -> list[str]:
        """Sentences on the lemmas and steps of the paper's proofs, if any were audited."""
        sentences = on_proof_steps(self.papers_steps)
        if self.errata and any(claim.proof for chapter in self.chapters for claim in chapter.claims):
            sentences.append("The proofs by machine use none of the false ones.")
        return sentences

    @property
    def folded_in_words(self) -> str:
        """What is folded away, as a list in a sentence."""
        applying = [claim for claim in self.folded if claim.verdict != "not_applicable"]
        steps = [claim for claim in applying if is_proof_step(claim)]
        bounds = [claim for claim in applying if claim not in steps]
        not_applying = len(self.folded) - len(applying)

        parts = []
        if bounds:
            parts.append(f"{counted(len(bounds), 'more bound')} of this project's{_unsettled(bounds)}")
        if steps:
            parts.append(f"{counted(len(steps), 'step')} of the proofs{_unsettled(steps)}")
        if not_applying:
            parts.append(f"{counted(not_applying, 'claim')} that no problem here tests")
        runs = "every run's figure and measurements"
        return f"{', '.join(parts)}, and {runs}" if parts else runs


def _unsettled(claims: Sequence[Conclusion]) -> str:
    count = sum(claim.verdict == "inconclusive" for claim in claims)
    return f" ({count} not settled)" if count else ""


def _is_news(claim: Conclusion) -> bool:
    """Whether a verdict is unexpected, or leaves a claim of the paper's open."""
    return claim.section == UNEXPECTED or (claim.origin == "paper" and claim.verdict == "inconclusive")


def _chapter(theorem: Theorem, claims: Sequence[Conclusion]) -> Chapter | None:
    """The chapter on a theorem. None if its own experiment was not run, and nothing of its kind applies."""
    as_stated = [claim for claim in claims if not claim.changes]
    papers = [claim for claim in as_stated if claim.origin == "paper" and claim.id in theorem.conclusions]
    papers.sort(key=lambda claim: claim.id != theorem.id)
    own = [claim for claim in as_stated if claim.origin == "project" and claim.id in theorem.own_bounds]

    judgements = [judgement for claim in papers if claim.id == theorem.id for judgement in claim.judgements]
    own_experiment = [judgement for judgement in judgements if judgement.summary.experiment == theorem.id]
    headline = min(own_experiment, key=_headline_order, default=None)

    any_applies = any(claim.verdict != "not_applicable" for claim in [*papers, *own])
    if not papers or not (headline or any_applies):
        return None
    # A proposition that does not apply is folded, unless it is all that the chapter has.
    told = [papers[0], *(claim for claim in papers[1:] if claim.verdict != "not_applicable")]
    return Chapter(theorem, told, headline, _best_bound(own, headline))


def _headline_order(judgement: Judgement) -> tuple[int, int, bool]:
    """A key that puts first the worst verdict, then the fewest gaps, and then single steps."""
    entry = judgement.entry
    return VERDICTS.index(entry.verdict), len(judgement.gaps), bool(entry.approximation)


def _best_bound(own: Sequence[Conclusion], headline: Judgement | None) -> Conclusion | None:
    """The bound that the main figure draws, or failing that the one that ends closest to the mean in any run."""
    entries = [judgement.entry for claim in own for judgement in claim.judgements]
    best = (tightest(headline.summary.claims) if headline else None) or tightest(entries)
    for claim in own:
        # Records are compared by identity, since another run may have an equal one.
        if any(judgement.entry is best for judgement in claim.judgements):
            return claim
    return None

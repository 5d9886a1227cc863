"""Calls a kernel on one case after another, and judges what it gives."""

from __future__ import annotations

import contextlib
import dataclasses
import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mxref._arrays import element_type, is_torch, to_numpy
from mxref._cards import judging_card
from mxref._kernels.buffers import Buffers
from mxref._kernels.cases import BOTH_SIGNS, GIVEN, Case, Values, further_cases, nudged, usual_cases
from mxref._kernels.domains import Domain, Role, is_float, widened
from mxref._kernels.progress import Progress
from mxref._kernels.subject import Subject
from mxref._programs import check, run
from mxref._reports import Verdict
from mxref._trees import Path, arrays_in, call, in_order, with_leaves

__tracebackhide__ = True
__unittest = True

Results = list[NDArray[Any]]

_MOST_FURTHER_CASES = 8
_FAR_WORSE = 8


class KernelError(AssertionError):
    """Why `assert_kernel` failed."""

    def __init__(
        self,
        message: str,
        inputs: Any = None,
        verdict: Verdict | None = None,
        gradients: Any = None,
    ) -> None:
        super().__init__(message)
        self.inputs = inputs
        """What the kernel failed on, nested as the given inputs were."""
        self.verdict = verdict
        """None if the fault is not in the numbers."""
        self.gradients = gradients
        """With `backward`, the gradient that each result was given, by the result's number."""


class _Misbehaviour(Exception):
    pass


def _same(a: Sequence[NDArray[Any]], b: Sequence[NDArray[Any]]) -> bool:
    return all(x.tobytes() == y.tobytes() for x, y in zip(a, b, strict=True))


def _with_zeros_of(golden: NDArray[Any], x: NDArray[Any]) -> NDArray[Any]:
    if (golden.dtype, golden.shape) != (x.dtype, x.shape):
        return x
    return np.where((widened(x) == 0) & (widened(golden) == 0), golden, x)


def _distance(verdict: Verdict) -> float:
    """Of the worst element, in expected errors."""
    distances = [element["distance"] for element in verdict.worst]
    return max((math.inf if x is None else x for x in distances), default=0.0)


def _largest_change(before: NDArray[Any], after: NDArray[Any]) -> float:
    is_finite = np.isfinite(widened(before))
    change = np.abs(widened(after)[is_finite] - widened(before)[is_finite])
    return float(np.nan_to_num(change, nan=math.inf, posinf=math.inf).max(initial=0))


def _non_finite(results: Results) -> list[NDArray[np.bool_]]:
    return [~np.isfinite(widened(x)) for x in results]


class Trial:
    def __init__(self, subject: Subject, seed: int, options: dict[str, Any]) -> None:
        self._subject = subject
        self._seed = seed
        card = judging_card(options.get("device"), arrays_in(subject.arguments).values())
        self._options: dict[str, Any] = options | {"device": card or "cpu"}
        self._domains = dict(subject.domains)
        self._buffers = Buffers(arrays_in(subject.arguments))
        self._previous: Results | None = None
        self._golden_given: Results | None = None
        # Which of equal elements wins a top-k, or gets the gradient, is a kernel's own choice.
        text = subject.program._text
        self._avoids_ties = (
            b"chlo.top_k" in text or b"is_stable = false" in text or subject.gradients is not None
        )

    def test_given(self) -> None:
        self._test(GIVEN, {})

    def test_only(self, name: str) -> None:
        self._narrow_domains()
        known: dict[str, Case] = {}
        for case in (GIVEN, *usual_cases(self._domains, True), *further_cases(self._domains)):
            known |= {milder.name: milder for milder in case.with_milder()}
        if name not in known:
            raise ValueError(f"no inputs are named {name!r}; there are: {'; '.join(known)}")
        self._conclude([self._test(known[name], self._values(known[name]))])

    def test_all(self, progress: Progress) -> None:
        verdicts = [self._test(GIVEN, {})]
        self._narrow_domains()
        for count, case in enumerate(self._cases(verdicts), 2):
            progress.show(f"inputs {count}: {case.name}")
            for attempt in case.with_milder():
                values = self._values(attempt)
                if self._is_valid(values):
                    verdicts.append(self._test(attempt, values))
                    if verdicts[-1] is not None and verdicts[-1].ok:
                        break
        self._conclude(verdicts)

    def _cases(self, verdicts: list[Verdict | None]) -> Iterator[Case]:
        """`verdicts` grows as they are tested."""
        yield from usual_cases(self._domains, not self._avoids_ties)
        for _, case in zip(range(_MOST_FURTHER_CASES), further_cases(self._domains), strict=False):
            untested = [
                {tuple(site.values()) for site in verdict.unexercised}
                for verdict in verdicts
                if verdict
            ]
            if untested and not set.intersection(*untested):
                return
            yield case

    def _values(self, case: Case) -> Values:
        return case.values(self._domains, self._seed, self._avoids_ties)

    def _conclude(self, verdicts: list[Verdict | None]) -> None:
        if not any(verdicts):
            reports = [f"\n{verdict}" for verdict in verdicts if verdict is not None]
            reports = reports or ["\nThe reference's own output is judged wrong on all of them."]
            message = "INCONCLUSIVE: no inputs were found that could show the kernel to be right."
            raise KernelError(message + "".join(reports[:1]), verdict=verdicts[0])

    def _golden(self, values: Values) -> Results | None:
        """None if the reference rejects these inputs."""
        inputs = {path: domain.given for path, domain in self._domains.items()} | values
        options = {key: x for key, x in self._options.items() if key != "precision"}
        # A card cannot follow the model of every chip.
        if options.setdefault("target", "exact") != "exact":
            options["device"] = "cpu"
        with (
            warnings.catch_warnings(action="error", category=RuntimeWarning),
            contextlib.redirect_stdout(io.StringIO()),
        ):
            try:
                arguments = with_leaves(self._subject.arguments, inputs)
                return list(map(to_numpy, run(self._subject.program, arguments, **options)))
            except (RuntimeWarning, ValueError):
                return None

    def _is_valid(self, values: Values) -> bool:
        """Whether the reference is finite wherever it is on the given inputs."""
        golden = self._golden(values)
        if golden is None:
            return False
        masks = _non_finite(golden)
        if not any(mask.any() for mask in masks):
            return True
        self._golden_given = self._golden_given or self._golden({})
        allowed = (
            _non_finite(self._golden_given)
            if self._golden_given
            else [np.zeros_like(mask) for mask in masks]
        )
        return all((mask <= was).all() for mask, was in zip(masks, allowed, strict=True))

    def _narrow_domains(self) -> None:
        """Finds the inputs that the reference takes only of one sign, or only in a range."""
        if self._is_valid(BOTH_SIGNS.values(self._domains, self._seed)):
            return
        settled: dict[Path, Domain] = {}
        for path, domain in self._domains.items():
            choices = [domain]
            if (
                domain.role is Role.DATA
                and math.isinf(domain.low)
                and domain.given.dtype.kind != "c"
            ):
                given = widened(domain.given)
                choices += [domain.within(0, math.inf)] * bool(given.min() >= 0)
                choices += [domain.within(given.min(), given.max())] * bool(np.ptp(given))
            for choice in choices:
                if self._is_valid(BOTH_SIGNS.values(settled | {path: choice}, self._seed)):
                    settled[path] = choice
                    break
            else:
                settled[path] = dataclasses.replace(domain, role=Role.PINNED)
        self._domains = settled

    def _test(self, case: Case, values: Values) -> Verdict | None:
        """None if the inputs turn out to be unfair. Raises if the kernel is wrong."""
        verdict, first = None, None
        try:
            for _ in range(2):
                inputs, results = self._call(self._subject.kernel, values)
                previous, self._previous = self._previous, results
                if first is not None and _same(first, results):
                    break
                verdict = self._judge(inputs, results, self._options)
                if verdict.verdict == "wrong":
                    if case.is_large and self._is_ill_conditioned(values, results):
                        return None
                    if not self._is_fair(values, _distance(verdict)):
                        return None
                    raise _Misbehaviour(self._describe(results, previous, first is not None))
                first = results
        except _Misbehaviour as fault:
            is_wrong = verdict is not None and verdict.verdict == "wrong"
            raise self._error(case, values, str(fault), verdict if is_wrong else None) from None
        except Exception as error:
            if case is not GIVEN and not self._is_fair(values, 0):
                return None
            error.add_note(f'The inputs were "{case.name}". {self._how_to_repeat(case)}')
            raise
        return verdict

    def _call(self, function: Callable[..., Any], values: Values) -> tuple[Values, Results]:
        """Gives copies of the inputs as they were, and of the results."""
        subject = self._subject
        arrays = self._buffers.load(values)
        inputs = {path: to_numpy(x) for path, x in arrays.items()}
        returned = call(function, with_leaves(subject.arguments, arrays))
        for path, x in arrays.items():
            is_writable = is_torch(x) or isinstance(x, np.ndarray)
            if (
                is_writable
                and path not in subject.changed
                and not _same([to_numpy(x)], [inputs[path]])
            ):
                name = self._domains[path].name
                raise _Misbehaviour(f"changes {name}, which the reference does not")
        outputs = [*self._outputs(returned), *(arrays[path] for path in subject.changed)]
        return inputs, [self._conformed(i, to_numpy(x)) for i, x in enumerate(outputs)]

    def _outputs(self, returned: Any) -> list[Any]:
        subject = self._subject
        if subject.gradients is not None:
            for name in subject.gradients:
                if returned[name] is None:
                    raise _Misbehaviour(
                        f"does not give {name}. If it need not, set requires_grad on the inputs "
                        "that it should differentiate"
                    )
            return [returned[name] for name in subject.gradients]
        count = len(subject.program.results) - len(subject.changed)
        found = arrays_in(returned)
        if count == 0:
            return []
        if len(found) != count:
            raise _Misbehaviour(f"returns {len(found)} arrays, and the reference {count}")
        traced = subject.program._traced
        return in_order(found, traced.result_paths[:count] if traced else [])

    def _conformed(self, number: int, x: NDArray[Any]) -> NDArray[Any]:
        port, element = self._subject.program.results[number], element_type(x.dtype)
        wanted = element_type(port.type)
        if not is_float(x.dtype) and port.type.lstrip("u").startswith("i"):
            # Indices may be of any width.
            if np.array_equal(x.astype(wanted.numpy_name), x):
                x, element = x.astype(wanted.numpy_name), wanted
        elif not is_float(x.dtype) and element.bytes == wanted.bytes == 1:
            # Bytes stand for the narrow types that a framework cannot compute with.
            return x
        fits = port.shape is None or None in port.shape or port.shape == x.shape
        if element.name != wanted.name or not fits:
            raise _Misbehaviour(
                f"gives {element.name} in shape {x.shape} as result {number}, and the reference "
                f"{wanted.name} in shape {port.shape}"
            )
        return x

    def _judge(self, inputs: Values, results: Results, options: dict[str, Any]) -> Verdict:
        arguments = with_leaves(self._subject.arguments, inputs)
        verdict = check(self._subject.program, arguments, results, **options)
        if verdict.verdict != "wrong":
            return verdict
        # Where nothing rounds, `check` compares bits. But x * (x > 0) is a right ReLU.
        unsigned = list(map(_with_zeros_of, self._golden(inputs) or results, results))
        if _same(unsigned, results):
            return verdict
        return check(self._subject.program, arguments, unsigned, **options)

    def _is_ill_conditioned(self, values: Values, results: Results) -> bool:
        """Whether a rounding error in the inputs moves the reference about as far as `results`."""
        golden = self._golden(values)
        moved = [self._golden(nudged(values, self._domains, seed)) for seed in (0, 1)]
        if golden is None or any(x.dtype != y.dtype for x, y in zip(golden, results, strict=True)):
            return False
        return all(
            _largest_change(x, results[i])
            <= _FAR_WORSE * max(_largest_change(x, y[i]) if y else 0 for y in moved)
            < math.inf
            for i, x in enumerate(golden)
        )

    def _is_fair(self, values: Values, distance: float) -> bool:
        """Whether the reference, run by its own framework, passes where the kernel is wrong by
        `distance`, or at least does far better.
        """
        if self._subject.function is None:
            return True
        try:
            inputs, results = self._call(self._subject.function, values)
        except Exception:
            return not values
        options = {key: x for key, x in self._options.items() if key not in ("precision", "target")}
        own = self._judge(inputs, results, options)
        return own.verdict != "wrong" or distance > _FAR_WORSE * _distance(own)

    def _describe(self, results: Results, previous: Results | None, is_repeat: bool) -> str:
        if is_repeat:
            return "is right on its first call, and wrong when the call is repeated"
        if previous is None:
            return "is wrong"
        if _same(results, previous) and not all(
            np.ptp(widened(x).real) == 0 for x in results if x.size
        ):
            return "returns a stale result: the same as for the inputs before"
        if self._judge(*self._call(self._subject.kernel, {}), self._options).verdict == "wrong":
            return "depends on its earlier calls: the given inputs passed, and now fail too"
        return "is wrong"

    def _how_to_repeat(self, case: Case) -> str:
        seed = f", seed={self._seed}" if self._seed else ""
        return f"To test only these, pass only={case.name!r}{seed}."

    def _error(
        self, case: Case, values: Values, fault: str, verdict: Verdict | None
    ) -> KernelError:
        subject = self._subject
        lines = [f'On the inputs "{case.name}", the kernel {fault}.']
        if verdict is not None:
            lines.append(str(verdict))
            names = [*(subject.gradients or ())]
            names += [
                f"result {i}"
                for i in range(len(names), len(subject.program.results) - len(subject.changed))
            ]
            names += [f"{self._domains[path].name} after the call" for path in subject.changed]
            lines += [
                f"Result {i} is {name}." for i, name in enumerate(names) if name != f"result {i}"
            ]
        if case is not GIVEN:
            lines.append(f"{self._how_to_repeat(case)} They are also this error's `inputs`.")
            lines.append("If the kernel is not meant for such inputs, give `ranges` or `pin`.")
        inputs = with_leaves(subject.arguments, self._buffers.load(values))
        inputs, gradients = (inputs, None) if subject.gradients is None else inputs
        return KernelError("\n".join(lines), inputs, verdict, gradients)

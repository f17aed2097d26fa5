"""Asking a pipeline questions."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import tee

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..docs import make_pair, without_marks
from .answers import Answer, AnswerFinder, context_start
from .comparison import Text, tokenize_pair
from .running import heads_of, run_heads


def answer_head(nlp: Language, name: str | None = None) -> AnswerFinder:
    head = next((own for own in heads_of(nlp) if isinstance(own, AnswerFinder) and name in (None, own.name)), None)
    if head is None:
        raise ValueError(
            f"None of the enabled pipes {nlp.pipe_names} answers questions{f' as {name!r}' if name else ''}. "
            "`tinybert-mtl train` makes such a pipeline from a file in SQuAD's format."
        )
    return head


def answer(nlp: Language, question: Text, context: Text, *, head: str | None = None) -> Answer | None:
    """The span of `context` that best answers `question`; None if either is blank.

    >>> answer(nlp, "Who wrote Emma?", "Jane Austen wrote Emma in 1815.").span.text
    'Jane Austen'
    """
    return next(answer_many(nlp, [(question, context)], head=head))


def answer_many(
    nlp: Language, pairs: Iterable[tuple[Text, Text]], *, head: str | None = None
) -> Iterator[Answer | None]:
    """Like `answer` for many questions, each with its context: lazy, batched, and in input order."""
    finder = answer_head(nlp, head)
    to_read, to_quote = tee(tokenize_pair(nlp, pair) for pair in pairs)
    docs = (make_pair(nlp.vocab, question, context, "question") for question, context in to_read)
    done = run_heads(nlp, [finder], docs, batch_size=nlp.batch_size)
    return (_quoted(finder.read(doc), context) for doc, (_, context) in zip(done, to_quote, strict=True))


def _quoted(found: Answer | None, context: Doc | Span) -> Answer | None:
    """The same words in the caller's own context."""
    if found is None:
        return None
    offset = context_start(found.span.doc)
    kept: Sequence[int] = range(len(context))
    if len(found.span.doc) - offset != len(context):
        kept = [i for i, token in enumerate(context) if without_marks(token.text)]
    return Answer(context[kept[found.span.start - offset] : kept[found.span.end - offset - 1] + 1], found.score)

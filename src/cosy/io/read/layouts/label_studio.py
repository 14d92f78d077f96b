"""Label Studio's two JSON exports."""

from typing import Any

from cosy.io.read.layouts.recognised import Recognised


def label_studio(record: Any) -> Recognised | None:
    match record:
        case {"data": dict(data), "annotations": list(annotations)}:
            return _whole_task({"id": record.get("id")} | data, annotations)
        case {"annotation_id": _, "annotator": _}:
            return Recognised("Label Studio's JSON-MIN", _short_task(record))
    return None


def _whole_task(fields: dict[str, Any], annotations: list[Any]) -> Recognised:
    """The annotation marked as ground truth, or else the last. Predictions are never read."""
    if "question" in fields and "text" in fields:
        fields.setdefault("context", fields["text"])
    done = [own for own in annotations if isinstance(own, dict) and not own.get("was_cancelled")]
    if not done:
        return Recognised("Label Studio", fields, "cancelled, or never annotated")
    results = next((own for own in done if own.get("ground_truth")), done[-1]).get("result")
    spans: list[object] = []
    choices: dict[str, object] = {}
    for result in results if isinstance(results, list) else ():
        match result:
            case {"value": {"start": _, "end": _} as span}:
                spans.append(span)
            case {"value": {"choices": chosen}}:
                choices[str(result.get("from_name"))] = chosen
            case {"value": {"rating": number} | {"number": number}}:
                fields["score"] = number
    # With several questions on a task, --column must choose one.
    label = (
        {}
        if len(choices) > 1
        else dict.fromkeys(("label", "labels"), next(iter(choices.values()), []))
    )
    return Recognised("Label Studio", fields | choices | label | {"spans": spans, "answers": spans})


def _short_task(record: dict[str, Any]) -> dict[str, Any]:
    """It leaves out the key of what nobody marked."""
    fields = {"spans": [], **record}
    for name, value in record.items():
        match value:
            case [{"start": _, "end": _}, *_]:
                fields["spans"] = value
            case {"choices": chosen}:
                fields[name] = chosen
    return fields

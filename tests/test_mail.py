"""Mail: the message, without what surrounds it."""

from email.message import EmailMessage

import pytest
from sample_files import LAUNCH, STORY, choices

import extsum


@pytest.mark.parametrize("subtype", ["plain", "html"])
@pytest.mark.parametrize("own", [STORY, ["See below."]])
@pytest.mark.parametrize(
    "earlier",
    [
        "On Mon, 3 May 2021 at 10:02, Tom <tom@example.invalid>\nwrote:\n> {0}\n>\n> > {0}",
        "-----Original Message-----\nFrom: Tom\nSent: Monday\nSubject: Weir\n\n{0}\n\n{0}",
    ],
)
def test_mail(tmp_path, subtype, own, earlier):
    question = "Is the café by the weir open?"
    body = f"Hi Tom,\n\n{' '.join(own)}\n\nBest regards,\nAna\nRiver Board Ltd.\n\n"
    body += earlier.format(question)
    if subtype == "html":
        body = body.replace("> ", "").replace("\n>\n", "\n\n").replace("\n", "<br>")
    message = EmailMessage()
    message["From"], message["Subject"] = "Ana <ana@example.invalid>", "Re: Weir"
    message.set_content(body, subtype, charset="iso-8859-1", cte="quoted-printable")
    message.add_attachment(b"Not this.", "application", "pdf", filename="a.pdf")
    (tmp_path / "a.eml").write_bytes(bytes(message))
    passed_on = {} if own == STORY else {question: {}}
    assert choices(tmp_path / "a.eml") == dict.fromkeys(own, {"speaker": "Ana"}) | passed_on
    assert extsum.read(tmp_path / "a.eml").count(question) == 1


def test_outlook_calls_its_curly_quotes_latin_1(tmp_path):
    header = b"Content-Type: text/plain; charset=iso-8859-1\n\n"
    (tmp_path / "a.eml").write_bytes(header + "We’re “in”.".encode("cp1252"))
    assert extsum.read(tmp_path / "a.eml") == "We’re “in”."


def test_mail_with_no_text_or_with_another_attached(tmp_path):
    inner, outer = EmailMessage(), EmailMessage()
    inner.set_content(STORY[0])
    outer.add_attachment(b"Not this.", "application", "pdf", filename="a.pdf")
    (tmp_path / "a.eml").write_bytes(bytes(outer))
    with pytest.raises(extsum.UserError, match="a.eml: it has no text"):
        extsum.read(tmp_path / "a.eml")
    outer.add_attachment(inner)
    (tmp_path / "a.eml").write_bytes(bytes(outer))
    assert list(choices(tmp_path / "a.eml")) == STORY[:1]


FOOTER = "This email is confidential. If you are not the intended recipient, delete it."


@pytest.mark.parametrize(
    "body",
    [
        f"Hi Tom,\n\nThanks!\n\nTwo things:\n\n{LAUNCH}",
        f"Hi Tom,\n\nThis email is intended to confirm our call. {LAUNCH}",
        f"The minutes follow.\n\n__________\n\nBudget\n\n{LAUNCH}",
        f"The minutes follow.\n\n--\n\n{LAUNCH}",
        f"Dear Sir/Madam,\n{LAUNCH} No parcel reached the intended recipient.",
        f"Best wishes\n\n{LAUNCH}\n\nRegards,\nAna\n\nWe build the best weirs.",
        f"The minutes follow.\n\nRegards,\nAna\n\n{' '.join(STORY * 9)} {LAUNCH}",
        f"CAUTION: This email originated from outside the firm.\n\n{LAUNCH}\n\n{FOOTER}",
        f"{LAUNCH}\n\nThanks,\nAna Ruiz\n[cid:image001.png@01]\n\n{FOOTER}",
        LAUNCH.replace("supplier", "supplier<mailto:s@example.invalid>"),
        f"{LAUNCH}\n\nOn 3 May 2021, Tom <tom@example.invalid> wrote:\n> Is it confidential?",
    ],
)
def test_a_mail_keeps_its_message_and_offers_no_small_print(tmp_path, body):
    (tmp_path / "a.eml").write_text(f"Subject: Launch\n\n{body}\n")
    found = choices(tmp_path / "a.eml")
    assert LAUNCH in found
    assert not any(word in "".join(found) for word in ("confid", "CAUTION", "Ruiz", "best weirs"))


def test_a_greeting_that_says_something_stays_and_soft_breaks_are_mended(tmp_path):
    header = b"Content-Type: text/plain; charset=unknown-8bit; format=flowed; delsp=yes\n\n"
    (tmp_path / "a.eml").write_bytes(header + "Hi Tom, the  \ncaf \né is shut!\n".encode())
    assert extsum.read(tmp_path / "a.eml") == "Hi Tom, the café is shut!"


@pytest.mark.parametrize(
    "said", ["Η γέφυρα θα κλείσει τη Δευτέρα.", "다리는 월요일에 폐쇄될 예정입니다."]
)
def test_thanks_ends_no_message_in_another_script(tmp_path, said):
    (tmp_path / "a.eml").write_bytes(f"Subject: A\n\nThanks!\n\n{said}\n".encode())
    assert said in choices(tmp_path / "a.eml")

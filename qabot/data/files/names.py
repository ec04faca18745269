"""The usual names of columns, each list in order of preference."""

import re
import unicodedata
from functools import lru_cache


def words(name: str) -> list[str]:
    """A name without its case, accents and punctuation: "Réponse_HTML" and "reponseHtml" give the same words."""
    name = re.sub("[#№]$", " number", name)  # "Question #" holds no questions
    name = re.sub(r"(?<=[a-z])(?=[A-Z][a-zA-Z])", " ", name)
    name = "".join(char for char in unicodedata.normalize("NFKD", name) if not unicodedata.combining(char))
    return re.findall(r"[^\W_]+", name.casefold())


@lru_cache(maxsize=4096)
def key(name: str) -> str:
    """What two spellings of a name share. The "(2)" that tells a repeated name apart does not count."""
    return "".join(words(re.sub(r" \(\d+\)$", "", name)))


def _keys(names: str) -> list[str]:
    return [key(name) for name in names.split()]


QUESTIONS = _keys("""
    question questions frage fragen pregunta preguntas pergunta perguntas domanda domande vraag vragen pytanie otázka
    fråga spørsmål spørgsmål kysymys kérdés întrebare soru pertanyaan câu_hỏi вопрос вопросы питання ερώτηση سؤال
    السؤال שאלה प्रश्न คำถาม 问题 問題 标准问题 質問 질문 query queries q utterance utterances instruction prompt
    inquiry enquiry anfrage patterns input
""")
ANSWERS = _keys("""
    answer answers antwort antworten réponse réponses respuesta respuestas resposta respostas risposta risposte
    antwoord antwoorden odpowiedź odpověď svar vastaus válasz răspuns cevap yanıt jawaban câu_trả_lời trả_lời ответ
    ответы відповідь απάντηση جواب الجواب إجابة الإجابة תשובה उत्तर คำตอบ 答案 回答 答复 回复 答え 답변 response
    responses reply a solution lösung resolution close_notes completion output
""")
# In a ticket export or a list of intents, what the customer wrote.
MESSAGES = _keys("""
    text description beschreibung body message nachricht problem issue request short_description subject betreff
    summary title titel
""")
# In a list of articles, the title stands for the question and the body for the answer.
TITLES = _keys("title titel")
BODIES = _keys("text body content passage document description")
# Where there is no answer, the name of the question's class stands for one.
CLASSES = _keys("intent category label")
LABELS = _keys("label similar relevant relevance correct is_correct is_relevant right match")
IDS = _keys("qna_id id answer_id faq_id qid tag intent")
# Words that make a column hold further questions: before its name, after it, or in its place.
ALTERNATES = _keys("alt alternate alternative alternatives additional other similar weitere 相似")
VARIANTS = _keys("alt alternative alternatives variant variants variation variations")
PARAPHRASES = _keys("paraphrase paraphrases rewording rewordings phrasing phrasings 相似问 相似问法")
YES_OR_NO = _keys("yes no y n true false 0 1 ja nein oui non sí sim não да нет 是 否 はい いいえ")

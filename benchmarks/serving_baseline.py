"""A plain FastAPI app on sentence-transformers. It searches random vectors, which take as long as real ones."""

import os

import torch
from fastapi import FastAPI
from pydantic import BaseModel
from sentence_transformers import SentenceTransformer

model = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2", device="cpu")
index, app = torch.randn(int(os.environ["BASELINE_ANSWERS"]), 384), FastAPI()


class Asking(BaseModel):
    question: str


@app.post("/v1/ask")
async def ask(body: Asking) -> dict:  # on FastAPI's threads, the calls would fight over the cores
    scores, rows = (index @ model.encode(body.question, convert_to_tensor=True)).topk(3)
    return {"ids": rows.tolist(), "scores": scores.tolist()}

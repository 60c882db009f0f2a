"""The name of the job that other jobs wait for."""

SCORE_TASK = "reviewqueue.score_chunk"

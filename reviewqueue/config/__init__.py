"""Settings, URLs, and the WSGI and Celery applications."""

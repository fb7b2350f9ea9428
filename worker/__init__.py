"""The Celery worker and the jobs that it runs."""

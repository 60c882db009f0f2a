"""Django's settings. Business settings live in the database."""

import hashlib
import os
from importlib.resources import files
from pathlib import Path
from urllib.parse import urlsplit

from csp.constants import NONE, SELF

import reviewqueue.config.celery  # noqa: F401  Makes it the app that jobs are published to.
from reviewqueue.config import connections, environment
from reviewqueue.config.data_folder import data_folder

DATA_DIR = data_folder()
DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
BROKER_URL = connections.broker_url()
PUBLIC_URL = environment.public_url()
DEMO_NOTICE = environment.text("DEMO_NOTICE")
WEBHOOK_NETWORKS = environment.networks("WEBHOOK_NETWORKS")
NOTIFY_URLS = environment.text("NOTIFY_URLS")
MMDB_FILES = environment.mmdb_files()
STRIPE_WEBHOOK_SECRET = environment.text("STRIPE_WEBHOOK_SECRET").strip()
STRIPE_API_KEY = environment.text("STRIPE_API_KEY").strip()
STRIPE_API_URL = environment.stripe_api_url()
REQUESTS_A_MINUTE = environment.count("REQUESTS_A_MINUTE", 12_000)
# For checkout. Each holds some hundreds of megabytes.
PROCESSES = environment.count("PROCESSES", min(os.cpu_count() or 1, 4))
BACK_OFFICE_PROCESSES = (PROCESSES + 1) // 2
SECRET_KEY, SECRET_KEY_FILE = environment.secret("SECRET_KEY", DATA_DIR)
CARD_KEY, CARD_KEY_FILE = environment.secret("CARD_KEY", DATA_DIR)

DATABASES = {
    "default": connections.database(DATA_DIR) | {"CONN_MAX_AGE": 600, "CONN_HEALTH_CHECKS": True}
}
CACHES = {
    # Lock-outs and used codes, which every server must know, and a restart must not forget.
    "default": {
        "BACKEND": "django.core.cache.backends.db.DatabaseCache",
        "LOCATION": "accounts_cache",
        "KEY_FUNCTION": "reviewqueue.accounts.cache_keys.hashed",
        "OPTIONS": {"MAX_ENTRIES": 100_000},
    },
    "local": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"},
}
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

DEBUG = False
ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", *environment.texts("ALLOWED_HOSTS")]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname or "")
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = SECURE_SSL_REDIRECT = PUBLIC_URL.startswith("https:")
SECURE_HSTS_SECONDS = 365 * 24 * 60 * 60 if SECURE_SSL_REDIRECT else 0
# These ask that the rule bind other hosts of the domain, which are not ours to speak for.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]
SESSION_COOKIE_NAME = "reviewqueue_demo_session" if DEMO_NOTICE else "reviewqueue_session"
SESSION_COOKIE_AGE = 12 * 60 * 60
CSRF_COOKIE_HTTPONLY = True
CSRF_FAILURE_VIEW = "reviewqueue.web.failures.stale_form"
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "script-src": [SELF],
        "style-src": [SELF],
        "img-src": [SELF, "data:"],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
        "object-src": [NONE],
    }
}

INSTALLED_APPS = [
    # First, so that its commands are the ones found.
    "reviewqueue.cli",
    "reviewqueue.notifications",
    "reviewqueue.connectors.stripe",
    "reviewqueue.alerts.cases",
    "reviewqueue.alerts.patterns",
    "reviewqueue.alerts.rings",
    "reviewqueue.alerts",
    "reviewqueue.policy",
    "reviewqueue.analytics",
    "reviewqueue.registry",
    "reviewqueue.transactions",
    "reviewqueue.accounts",
    "reviewqueue.events",
    "reviewqueue.jobs",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.humanize",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "allauth",
    "allauth.account",
    "allauth.mfa",
    "allauth.socialaccount",
    "allauth.socialaccount.providers.openid_connect",
    "django_htmx",
    "drf_spectacular",
    "drf_spectacular_sidecar",
]
MIDDLEWARE = [
    "reviewqueue.web.middleware.time_requests",
    "django.middleware.security.SecurityMiddleware",
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "reviewqueue.web.middleware.keep_out_of_caches",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "reviewqueue.web.middleware.CheckHost",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "allauth.account.middleware.AccountMiddleware",
    "django_htmx.middleware.HtmxMiddleware",
    "reviewqueue.web.submissions.FormMiddleware",
]
ROOT_URLCONF = "reviewqueue.config.urls"
WSGI_APPLICATION = "reviewqueue.config.wsgi.application"
APPEND_SLASH = False

_package = Path(__file__).resolve().parent.parent
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        # Inside the package in a wheel, beside it in a checkout.
        "DIRS": [_package / "templates", _package.parent / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "builtins": [
                "django.contrib.humanize.templatetags.humanize",
                "django.templatetags.static",
                "reviewqueue.web.parts.formats",
                "reviewqueue.web.parts.navigation",
            ],
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ],
        },
    }
]
# No handler that writes to a temporary file, since an upload may hold card numbers.
FILE_UPLOAD_HANDLERS = ["django.core.files.uploadhandler.MemoryFileUploadHandler"]
FILE_UPLOAD_MAX_MEMORY_SIZE = 256 * 2**20

STATIC_URL = "/static/"
STATICFILES_DIRS = [_package / "web" / "static", ("plotly", str(files("plotly") / "package_data"))]
WHITENOISE_USE_FINDERS = True

USE_I18N = False
TIME_ZONE = "UTC"

AUTH_USER_MODEL = "accounts.User"
AUTHENTICATION_BACKENDS = ["allauth.account.auth_backends.AuthenticationBackend"]
AUTH_PASSWORD_VALIDATORS = [
    {
        "NAME": "django.contrib.auth.password_validation.MinimumLengthValidator",
        "OPTIONS": {"min_length": 12},
    },
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
    {"NAME": "django.contrib.auth.password_validation.NumericPasswordValidator"},
    {"NAME": "reviewqueue.accounts.validators.UsernameValidator"},
]
LOGIN_URL = ACCOUNT_LOGOUT_REDIRECT_URL = "account_login"
LOGIN_REDIRECT_URL = "queue"
ACCOUNT_ADAPTER = "reviewqueue.web.account.sign_in.AccountAdapter"
ACCOUNT_EMAIL_VERIFICATION = "none"
ACCOUNT_SIGNUP_FIELDS = ["username*", "password1*"]
ACCOUNT_USER_MODEL_EMAIL_FIELD = None
ACCOUNT_SESSION_REMEMBER = True
# Before a change to how someone signs in, so that an unattended browser cannot make one.
ACCOUNT_REAUTHENTICATION_REQUIRED = True
if PUBLIC_URL:
    # Behind a proxy everyone has one address, and the usual ten failures would lock them all out.
    ACCOUNT_RATE_LIMITS = {"login": "600/m/ip", "login_failed": "300/m/ip,5/300s/key"}
MFA_SUPPORTED_TYPES = ["totp"]
MFA_TOTP_ISSUER = "reviewqueue"
MFA_TOTP_TOLERANCE = 1

OIDC_URL = environment.text("OIDC_URL")
OIDC_NAME = OIDC_URL and (environment.text("OIDC_NAME") or "single sign-on")
OIDC_ID = hashlib.sha256(OIDC_URL.rstrip("/").encode()).hexdigest()[:8]
SOCIALACCOUNT_ADAPTER = "reviewqueue.web.account.security.ProviderAdapter"
SOCIALACCOUNT_PROVIDERS = {}
if OIDC_URL:
    # Named after its address, so that another provider's account ids never match this one's.
    _app = {"provider_id": OIDC_ID, "name": OIDC_NAME, **environment.provider_client()}
    SOCIALACCOUNT_PROVIDERS = {"openid_connect": {"APPS": [_app]}}

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["reviewqueue.api.access.KeyAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["reviewqueue.api.access.RolePermission"],
    "DEFAULT_THROTTLE_CLASSES": ["reviewqueue.api.access.RateLimit"],
    "DEFAULT_PARSER_CLASSES": ["reviewqueue.api.bodies.ExactJSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
    "DEFAULT_SCHEMA_CLASS": "drf_spectacular.openapi.AutoSchema",
    "EXCEPTION_HANDLER": "reviewqueue.api.problems.handle_exception",
    "URL_FORMAT_OVERRIDE": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "reviewqueue API",
    "DESCRIPTION": "Send payments and outcomes, read decisions, work the queue, set the threshold.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "ENUM_NAME_OVERRIDES": {
        "FallbackEnum": "reviewqueue.alerts.models.Fallback",
        "LabelEnum": "reviewqueue.transactions.models.Truth",
        "DecisionEnum": ["pending", "approve", "hold", "reject"],
        "VerdictEnum": "reviewqueue.alerts.models.Answer",
        "AlertStatusEnum": "reviewqueue.alerts.models.AlertStatus",
        "BatchStatusEnum": "reviewqueue.reports.batches.BATCH_STATUSES",
        "PaymentStatusEnum": "reviewqueue.transactions.models.PaymentStatus",
    },
}

# The database is the queue, so a lost message costs only a delay and no caller waits on Redis.
CELERY_BROKER_URL = BROKER_URL or "memory://localhost"
CELERY_BROKER_USE_SSL = connections.broker_tls(BROKER_URL)
CELERY_BROKER_CONNECTION_TIMEOUT = 1
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_TRANSPORT_OPTIONS = (
    {"socket_timeout": 1, "socket_connect_timeout": 1, "max_retries": 0}
    if BROKER_URL
    else {"polling_interval": 0.02}
)
# Celery would open a database connection for each task. The worker keeps them as the server does.
CELERY_DB_REUSE_MAX = 10**9
CELERY_TASK_DEFAULT_QUEUE = "reviewqueue"
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_WORKER_ENABLE_REMOTE_CONTROL = bool(BROKER_URL)
CELERY_WORKER_HIJACK_ROOT_LOGGER = False
# With a limit, the in-memory transport idles for two seconds each time the limit is reached.
CELERY_WORKER_PREFETCH_MULTIPLIER = 1 if BROKER_URL else 0

_log_level = environment.choice("LOG_LEVEL", "WARNING", "DEBUG", "INFO", "ERROR")
_log_format = environment.choice("LOG_FORMAT", "plain", "json")
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"line": {"()": f"reviewqueue.config.logs.{_log_format.title()}Formatter"}},
    "handlers": {"stderr": {"class": "logging.StreamHandler", "formatter": "line"}},
    "root": {"handlers": ["stderr"], "level": _log_level},
    "loggers": {
        "django.request": {"level": "ERROR"},
        "waitress.queue": {"level": "ERROR"},
        # These would log webhooks' addresses, the provider's tokens and Stripe's replies.
        **{name: {"level": "ERROR"} for name in ("urllib3", "oauthlib", "stripe")},
        # Even its errors may quote an address, which holds a password.
        "apprise": {"level": "CRITICAL"},
    },
}

from allauth.account.views import LoginView, LogoutView
from django.urls import path

from reviewqueue.web import api_docs, batches, dashboard, failures, queue, sign_in, team, threshold

urlpatterns = [
    path("", queue.queue, name="queue"),
    path("alerts/next", queue.next_alert, name="next_alert"),
    path("alerts/<int:alert_id>", queue.alert_page, name="alert"),
    path("alerts/<int:alert_id>/claim", queue.claim, name="claim"),
    path("alerts/<int:alert_id>/verdict", queue.verdict, name="verdict"),
    path("dashboard", dashboard.dashboard, name="dashboard"),
    path("threshold", threshold.threshold, name="threshold"),
    path("threshold/apply", threshold.apply, name="apply_policy"),
    path("batches", batches.batches, name="batches"),
    path("batches/<int:batch_id>", batches.batch_page, name="batch"),
    path("batches/<int:batch_id>/retry", batches.retry, name="retry_batch"),
    path("settings", team.team_settings, name="settings"),
    path("api/v1/docs", api_docs.api_docs, name="api_docs"),
    path("sign-in", LoginView.as_view(), name="account_login"),
    path("sign-out", LogoutView.as_view(http_method_names=["post"]), name="account_logout"),
    path("setup/<str:token>", sign_in.first_admin, name="first_admin"),
    path("password/<int:user_id>/<str:token>", sign_in.choose_password, name="choose_password"),
    path("healthz", failures.health),
]

"""Refusals that have a status of their own. Any other `BleuprintError` is a bad request."""

from bleuprint.errors import BleuprintError


class RequestError(BleuprintError):
    status = 400


class ForbiddenError(RequestError):
    status = 403


class NotFoundError(RequestError):
    status = 404


class TooLargeError(RequestError):
    status = 413


class BusyError(RequestError):
    status = 429

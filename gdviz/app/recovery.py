"""Keeps a copy of unsaved work on disk, and offers it back after a crash or a logout."""

import secrets
import shutil
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from pathlib import Path

from PySide6.QtCore import QLockFile, QObject, QTimer, Signal
from PySide6.QtGui import QGuiApplication

from gdviz.app.background import QtWorker
from gdviz.app.controller import Controller
from gdviz.app.documents import Documents
from gdviz.errors import InputError
from gdviz.files import saved
from gdviz.i18n import _
from gdviz.session.study import Document
from gdviz.session.undo import Content

DELAY = 1.0  # seconds from a change to its copy
NUMBERS_A_SECOND = 200_000  # a large table waits longer, so that copying it stays a rare event


class Backup:
    """A folder with one window's unsaved work. That window holds its lock for as long as it lives."""

    def __init__(self, folder: Path) -> None:
        self._folder, self.file = folder, folder / f"work{saved.SUFFIX}"
        self._lock = QLockFile(f"{folder}.lock")
        self._lock.setStaleLockTime(0)  # a lock is stale only once its process has ended

    @property
    def written_at(self) -> datetime | None:
        try:
            return datetime.fromtimestamp(self.file.stat().st_mtime)
        except OSError:
            return None

    def claim(self) -> bool:
        return self._lock.isLocked() or self._lock.tryLock(0)

    def release(self) -> None:
        self._lock.unlock()

    def write(self, document: Document) -> None:
        with suppress(OSError):  # saving then fails, and says why
            self._folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.claim()
            self._folder.mkdir(exist_ok=True)
        saved.save(self.file, document)

    def delete(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)
        self.release()


def _newest_abandoned(home: Path) -> Backup | None:
    """It comes claimed, so that two windows do not offer the same work."""
    backups = [Backup(folder) for folder in home.glob("window-*/")]
    for backup in sorted(backups, key=lambda each: each.written_at or datetime.min, reverse=True):
        if backup.claim():
            if backup.written_at:
                return backup
            backup.delete()  # its window ended during the first copy
    return None


def _update(own: Backup, document: Document | None, replaced: tuple[Backup, ...]) -> None:
    """A restored backup is deleted only once its work is in this window's own."""
    if document:
        own.write(document)
    else:
        own.delete()
    for backup in replaced:
        backup.delete()


def _updating(
    own: Backup, document: Document | None, replaced: tuple[Backup, ...]
) -> Iterator[None]:
    _update(own, document, replaced)
    yield


def _content_of(document: Document | None) -> Content | None:
    return Content(document.study, document.view) if document else None


class Recovery(QObject):
    offer_changed = Signal()

    def __init__(
        self, parent: QObject, controller: Controller, documents: Documents, home: Path
    ) -> None:
        super().__init__(parent)
        self._controller, self._documents, self._home = controller, documents, home
        self.offered = _newest_abandoned(home)
        self._own = Backup(home / f"window-{secrets.token_hex(8)}")
        self._restored: tuple[Backup, ...] = ()
        self._copied: Content | None = None  # what the backup holds, or is about to
        self._is_stopped = self._has_complained = False
        self._worker = QtWorker(self, self._receive)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._copy)
        controller.wanted.connect(self._schedule)
        controller.moved.connect(self._schedule)  # the camera is saved too
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        application.commitDataRequest.connect(self._copy)  # the user is logging out

    def restore(self) -> None:
        if backup := self.offered:
            self._documents.open_recovered(backup.file, partial(self._adopt, backup))

    def discard(self) -> None:
        if self.offered:
            self._documents.loader.cancel()  # in case it is being restored
            self.offered.delete()
            self._offer_next()

    def stop(self, keep_unsaved: bool) -> None:
        """Work that was offered and left alone is offered again at the next start."""
        self._is_stopped = True
        self._timer.stop()
        self._worker.stop()
        with suppress(InputError):  # there is no one left to tell
            _update(self._own, self._unsaved_document() if keep_unsaved else None, self._restored)
        for backup in (self._own, self.offered, *self._restored):
            if backup:
                backup.release()

    def _adopt(self, backup: Backup) -> None:
        self._restored += (backup,)
        self._copy()
        self._offer_next()

    def _offer_next(self) -> None:
        self.offered = _newest_abandoned(self._home)
        self.offer_changed.emit()

    def _unsaved_document(self) -> Document | None:
        return self._controller.own_document if self._controller.is_unsaved else None

    def _schedule(self) -> None:
        if self._timer.isActive() or self._is_stopped:
            return
        document = self._unsaved_document()
        if _content_of(document) == self._copied:
            return
        shapes = {e.data_key: e.shape for e in document.study.experiments} if document else {}
        numbers = sum(rows * (features + 1) for rows, features in shapes.values())
        self._timer.start(round(1000 * (DELAY + numbers / NUMBERS_A_SECOND)))

    def _copy(self) -> None:
        document = self._unsaved_document()
        self._copied = _content_of(document)
        self._worker.submit(partial(_updating, self._own, document, self._restored))

    def _receive(self, _number: int, error: Exception | None) -> None:
        if error and not self._has_complained and not self._is_stopped:
            self._has_complained = True
            message = _("Your changes would not survive a crash, so save them. {problem}")
            self._controller.refuse(InputError(message.format(problem=error)))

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
# The delay grows by a second for this many numbers in the data, so a large table is rarely copied.
NUMBERS_PER_SECOND_OF_DELAY = 200_000


class Backup:
    """A folder with one window's unsaved work.

    That window holds the folder's lock for as long as it lives, so an unlocked backup has been
    abandoned.
    """

    def __init__(self, folder: Path) -> None:
        self._folder, self.file = folder, folder / f"work{saved.SUFFIX}"
        self._lock = QLockFile(f"{folder}.lock")
        self._lock.setStaleLockTime(0)  # a lock is stale only once its process has ended

    @property
    def written_at(self) -> datetime | None:
        """When the backup's file was last written, or None if there is no such file."""
        try:
            return datetime.fromtimestamp(self.file.stat().st_mtime)
        except OSError:
            return None

    def claim(self) -> bool:
        """Take the lock without waiting, and return whether this object now holds it."""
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
    """Find the newest backup that no window holds, or None.

    The backup is returned locked, so that two windows do not offer the same work.
    """
    backups = [Backup(folder) for folder in home.glob("window-*/")]
    for backup in sorted(backups, key=lambda each: each.written_at or datetime.min, reverse=True):
        if backup.claim():
            if backup.written_at:
                return backup
            backup.delete()  # its window ended during the first copy
    return None


def _update_backup(own: Backup, document: Document | None, replaced: tuple[Backup, ...]) -> None:
    """Write this window's backup, or delete it if there is no document to keep.

    The `replaced` backups, which were restored, are deleted only afterwards, once their work is
    safe in this window's own.
    """
    if document:
        own.write(document)
    else:
        own.delete()
    for backup in replaced:
        backup.delete()


def _update_job(
    own: Backup, document: Document | None, replaced: tuple[Backup, ...]
) -> Iterator[None]:
    """Run `_update_backup` as a job for a worker, which takes a generator."""
    _update_backup(own, document, replaced)
    yield


def _content_of(document: Document | None) -> Content | None:
    return Content(document.study, document.view) if document else None


class Recovery(QObject):
    """Backs up a window's unsaved work, and offers the work that earlier windows left behind.

    `offered` is the abandoned backup that the user may now restore or discard, if there is one.
    """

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
        self._is_stopped = self._has_warned = False
        self._worker = QtWorker(self, self._receive)
        self._timer = QTimer(self, singleShot=True)
        self._timer.timeout.connect(self._back_up)
        controller.wanted.connect(self._schedule)
        controller.moved.connect(self._schedule)  # the camera is saved too
        application = QGuiApplication.instance()
        assert isinstance(application, QGuiApplication)
        application.commitDataRequest.connect(self._back_up)  # the user is logging out

    def restore(self) -> None:
        """Open the offered backup as this window's unsaved work."""
        if backup := self.offered:
            self._documents.open_recovered(backup.file, partial(self._adopt, backup))

    def discard(self) -> None:
        """Delete the offered backup, and offer the next one if there is any."""
        if self.offered:
            self._documents.loader.cancel()  # in case it is being restored
            self.offered.delete()
            self._offer_next()

    def stop(self, keep_unsaved: bool) -> None:
        """Stop backing up, write or delete this window's backup, and release every lock.

        Work that was offered and left alone is offered again at the next start.
        """
        self._is_stopped = True
        self._timer.stop()
        self._worker.stop()
        with suppress(InputError):  # there is no one left to tell
            _update_backup(
                self._own, self._unsaved_document() if keep_unsaved else None, self._restored
            )
        for backup in (self._own, self.offered, *self._restored):
            if backup:
                backup.release()

    def _adopt(self, backup: Backup) -> None:
        """Take over a restored backup, which is deleted once this window has its own copy."""
        self._restored += (backup,)
        self._back_up()
        self._offer_next()

    def _offer_next(self) -> None:
        self.offered = _newest_abandoned(self._home)
        self.offer_changed.emit()

    def _unsaved_document(self) -> Document | None:
        return self._controller.own_document if self._controller.is_unsaved else None

    def _schedule(self) -> None:
        """Start the timer for a backup, if the unsaved work differs from the last copy."""
        if self._timer.isActive() or self._is_stopped:
            return
        document = self._unsaved_document()
        if _content_of(document) == self._copied:
            return
        shapes = {e.data_key: e.shape for e in document.study.experiments} if document else {}
        numbers = sum(rows * (features + 1) for rows, features in shapes.values())
        self._timer.start(round(1000 * (DELAY + numbers / NUMBERS_PER_SECOND_OF_DELAY)))

    def _back_up(self) -> None:
        """Bring this window's backup up to date, on the worker's thread."""
        document = self._unsaved_document()
        self._copied = _content_of(document)
        self._worker.submit(partial(_update_job, self._own, document, self._restored))

    def _receive(self, _number: int, error: Exception | None) -> None:
        """Take the worker's result, and warn the user the first time that a backup fails."""
        if error and not self._has_warned and not self._is_stopped:
            self._has_warned = True
            message = _("Your changes would not survive a crash, so save them. {problem}")
            self._controller.refuse(InputError(message.format(problem=error)))

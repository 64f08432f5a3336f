"""Giving a resident or a room another name, and nothing else."""

from dataclasses import replace

from hushwave_client.services.enrolling import drafts_with, erase, erasing
from hushwave_client.storage.editing import Draft
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import keep_room_keys, resident_ids, room_keys
from hushwave_client.storage.names import known_name, resident_name, tidy_name
from hushwave_client.storage.rooms import residents, room_names, rooms
from hushwave_common.errors import HushwaveError


def rename_resident(home: Home, typed_old: str, typed_new: str) -> tuple[str, str]:
    """The old name and the new. The resident keeps their id, and so their grants and pseudonyms."""
    home.require_existing()
    with home.editing():
        old = known_name(typed_old, residents(home), "resident")
        others = [name for name in residents(home) if name != old]
        if (new := resident_name(typed_new, others)) in others:
            raise HushwaveError(f"There is already a resident called {new}. Choose another name.")
        for draft in (drafts := drafts_with(home, old)):
            draft.rename(old, new)
        erase(home, drafts, ids={new if name == old else name: id_ for name, id_ in resident_ids(home.store).items()})
    return old, new


def rename_room(home: Home, typed_old: str, typed_new: str) -> tuple[str, str]:
    """The old name and the new. A room that has only recordings may take the name of one that has only a radio."""
    home.require_existing()
    with home.editing(), home.settings_file.locked():
        old = known_name(typed_old, room_names(home), "room")
        others = [name for name in room_names(home) if name != old]
        configured = tidy_name(old, home.settings().rooms) in home.settings().rooms
        if (new := tidy_name(typed_new, others)) in others and (configured or new in rooms(home)):
            raise HushwaveError(f"There is already a room called {new}. Choose another name.")
        home.settings_file.require_changeable("rooms", old)
        drafts = []
        if room := rooms(home).get(old):
            drafts = [replace(Draft.read(home, room.setup), setup=replace(room.setup, name=new), stored=None)]
        with erasing(home, drafts, [old]):
            keep_room_keys(home.store, room_keys(home.store).after_rename(old, new))
            if configured:
                home.settings_file.rename_room(old, new)
    return old, new

// The files in a state folder. docs/operating.md describes each.
#pragma once

#include <cstdlib>

#include "base/file.h"

namespace kernseal {

// Only names the files. It neither creates the folder nor checks that any of them exists.
struct StateFolder {
  // $XDG_STATE_HOME/kernseal, or ~/.local/state/kernseal.
  static fs::path Default() {
    const char* state = std::getenv("XDG_STATE_HOME");
    const bool is_absolute = state != nullptr && *state == '/';
    if (is_absolute) return fs::path(state) / "kernseal";

    const char* home = std::getenv("HOME");
    return fs::path(home != nullptr ? home : ".") / ".local/state/kernseal";
  }

  fs::path SigningKey() const { return path / "signing-key.pem"; }
  fs::path OldKeys() const { return path / "old-keys.pem"; }
  fs::path WorkerToken() const { return path / "worker-token"; }
  fs::path Store() const { return path / "store.sqlite"; }
  // It shows that the folder has had a store.
  fs::path StoreMark() const { return path / "has-store"; }
  fs::path Imported() const { return path / "imported"; }
  fs::path Cache() const { return path / "cache"; }

  fs::path path = Default();
};

}  // namespace kernseal

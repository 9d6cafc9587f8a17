// Any query can read a setting, and the path of an attached database.
#pragma once

#include "scoter/duckdb.hpp"

namespace scoter {

/// Moves S3 keys from the settings into a secret. Throws if a password stays where a query finds
/// it.
void hide_passwords(ClientContext& context);

}  // namespace scoter

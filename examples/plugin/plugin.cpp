// A plug-in with a table, an operator and the rule that places it, and a rule that uses true sizes.
#include "parts.hpp"

SCOTER_PLUGIN(plugin) {
  plugin.add_table("clicks", clicks::paged_table());
  plugin.operators().add("previous_value", clicks::previous_value);
  plugin.rules().insert_before("append_totals", "lag_in_one_pass", clicks::lag_in_one_pass);
  plugin.rules().add_adaptive("smaller_side", clicks::smaller_side);
}

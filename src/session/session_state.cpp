#include "session/session_state.hpp"

#include "cluster/membership/discovery.hpp"
#include "session/history.hpp"

namespace scoter {

SessionState::SessionState()
    : discovery_(std::make_shared<Discovery>()), last_statement_(std::make_shared<History>()) {}

}  // namespace scoter

// A sink's writers are the processors of an operator, which gives their fragments as rows.
#pragma once

#include "scoter/custom_operators.hpp"
#include "scoter/sink.hpp"

namespace scoter {

std::string name_of_writer(const std::string& sink);
/// It holds no secret.
Custom writer_node(const std::string& sink, WriteTarget target);
ProcessorFactory writer_factory(std::shared_ptr<const SinkType> type);

}  // namespace scoter

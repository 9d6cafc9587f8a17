#pragma once

#include "cluster/worker/engine.hpp"

namespace scoter {

/// Follows a head's instructions for one query. All that takes time runs on the engine's threads.
class Engine::OwnLease final : public Lease {
 public:
  OwnLease(Engine& engine, LeaseTerms terms, std::shared_ptr<PageStore> page_store,
           OnEvent on_event);
  OwnLease(const OwnLease&) = delete;
  OwnLease& operator=(const OwnLease&) = delete;
  ~OwnLease() override;

  void send(std::vector<Instruction> instructions) override;

 private:
  class Running;

  void follow(Define instruction);
  void follow(TaskOrder order);
  void follow(const Forget& instruction);
  void follow(const Cancel& instruction);
  void follow(const Release& instruction);
  void follow(Store instruction);
  void follow(Rest instruction);
  void free_later(std::shared_ptr<const void> owned);

  Engine& engine_;
  std::shared_ptr<Running> running_;  // which outlasts this until its last attempt has ended
  std::map<size_t, std::shared_ptr<HeldStage>> stages_;
  std::vector<std::shared_ptr<const void>> to_free_;
};

}  // namespace scoter

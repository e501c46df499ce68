//===- PooledFrame.h - A frame that is off the stack ------------*- C++ -*-===//

#ifndef TILEWRIGHT_RUNTIME_CALL_POOLEDFRAME_H
#define TILEWRIGHT_RUNTIME_CALL_POOLEDFRAME_H

#include "runtime/call/Frame.h"

#include <utility>

namespace tilewright::rt {

/// The frame of a launched op. A frame takes 20 KB and launches nest, so a
/// small stack could not hold them all. Each thread keeps the memory of those
/// that it has used, so that a warm call allocates nothing.
class PooledFrame {
public:
  explicit PooledFrame(const OpPlan &op) : block(take()) {
    block->frame.emplace(op);
  }
  ~PooledFrame() {
    block->frame.reset();
    block->next = spare;
    spare = block.release();
  }

  Frame &operator*() { return *block->frame; }

private:
  struct Block {
    Block *next;
    std::optional<Frame> frame;
  };

  static Block *take() {
    if (spare) [[likely]]
      return std::exchange(spare, spare->next);
    struct Owner {
      ~Owner() {
        while (spare)
          delete std::exchange(spare, spare->next);
      }
    };
    thread_local Owner owner;
    return new Block;
  }

  /// A plain pointer, which stays safe to use while the thread is exiting.
  static inline thread_local Block *spare = nullptr;
  std::unique_ptr<Block> block;
};

} // namespace tilewright::rt

#endif

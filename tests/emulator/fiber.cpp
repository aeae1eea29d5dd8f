/* A fiber is entered once through a ucontext. From then on it switches by the compiler's own
 * jumps, which make no system call and which AddressSanitizer does not intercept. */
#include "fiber.h"

#include "require.h"

#include <sys/mman.h>
#include <ucontext.h>

namespace emulator {
namespace {

constexpr size_t STACK = 256 * 1024; /* a sanitizer's report needs most of this */

void *scheduler[5];
Fiber *running;
void (*entered)();

/* It may not be in the function that saved the place. */
[[noreturn]] __attribute__((noinline)) void jump(void **place) { __builtin_longjmp(place, 1); }

} // namespace

Fiber::Fiber(void (*body)()) {
    static size_t made;
    ucontext_t context;
    getcontext(&context);
    context.uc_link = nullptr;
    context.uc_stack.ss_sp = mmap(nullptr, STACK, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    REQUIRE(context.uc_stack.ss_sp != MAP_FAILED, "no memory for a stack");
    /* Stacks whose tops lay a power of two apart would share a few lines of the cache. */
    context.uc_stack.ss_size = STACK - made++ % 128 * 320;
    makecontext(&context, enter, 0);
    running = this;
    entered = body;
    if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

void Fiber::enter() {
    void (*const body)() = entered;
    yield();
    body();
}

void Fiber::resume() {
    running = this;
    if (!__builtin_setjmp(scheduler)) jump(place);
}

void Fiber::yield() {
    if (!__builtin_setjmp(running->place)) jump(scheduler);
}

} // namespace emulator

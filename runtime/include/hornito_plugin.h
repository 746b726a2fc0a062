/* Hornito's plugin interface. A plugin is a shared library that HORNITO_PLUGINS names. See docs/plugins.md.
 *
 * Every pointer that a callback is given lasts until the callback returns. A callback must not call Vulkan, and
 * must not let an exception escape.
 *
 * SPDX-License-Identifier: MIT OR Apache-2.0
 */
#ifndef HORNITO_PLUGIN_H
#define HORNITO_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* It changes whenever anything in this file does. Hornito refuses a plugin that was built for another. */
#define HORNITO_PLUGIN_VERSION 1

enum HornitoCommandKind {
    HORNITO_COMMAND_DISPATCH = 0,
    HORNITO_COMMAND_TRANSFER = 1 /* a copy, fill, clear, query or event */
};

/* For a transfer, the strings are empty and the numbers are 0. */
typedef struct HornitoCommand {
    uint32_t kind;
    uint32_t subgroup_size;
    uint32_t base_workgroup[3];
    uint32_t workgroup_count[3];
    uint32_t workgroup_size[3];
    const char *pipeline; /* its debug name, or "" */
    const char *entry_point;
    const char *module; /* the fingerprint that findings show */
} HornitoCommand;

/* The invocations of one workgroup that do something together. */
typedef struct HornitoInvocations {
    uint32_t workgroup[3];
    uint32_t count;
    const uint32_t *indices; /* LocalInvocationIndex, from the lowest */
} HornitoInvocations;

typedef struct HornitoInstruction {
    uint32_t opcode;    /* SPIR-V's */
    uint32_t result_id; /* or 0 */
    uint32_t line;      /* or 0 */
    const char *file;   /* or "" */
    const char *function;
    const char *text;
    const struct HornitoInstruction *caller; /* the OpFunctionCall that leads here, or NULL */
} HornitoInstruction;

enum HornitoSpace {
    HORNITO_SPACE_NONE = 0,    /* through a null pointer */
    HORNITO_SPACE_BUFFER = 1,  /* the offset counts from the start of the descriptor's range */
    HORNITO_SPACE_ADDRESS = 2, /* through a device address or a texel pointer; `element` numbers the allocation */
    HORNITO_SPACE_PUSH_CONSTANT = 3,
    HORNITO_SPACE_SHARED = 4, /* the offset counts from the start of the variable */
    HORNITO_SPACE_PRIVATE = 5 /* likewise, and each scalar takes 4 or 8 bytes; function and input variables too */
};

/* One invocation's access to one scalar. It may be out of bounds, and then reads 0 or is dropped. */
typedef struct HornitoAccess {
    uint32_t space;
    uint32_t set, binding, element; /* of a buffer */
    uint32_t variable_id;           /* of a shared or private variable */
    uint32_t offset;
    uint32_t size;      /* 1, 2, 4 or 8 bytes, or any number for a store that zeroes shared memory */
    uint64_t value;     /* what was loaded, or what the access leaves in memory */
    uint64_t old_value; /* what an atomic found */
} HornitoAccess;

enum HornitoScope {
    HORNITO_SCOPE_INVOCATION = 0, /* a memory barrier, at which nobody waits */
    HORNITO_SCOPE_SUBGROUP = 1,
    HORNITO_SCOPE_WORKGROUP = 2,
    HORNITO_SCOPE_DEVICE = 3
};

/* The callbacks may run on several threads at once. Without this flag they never do. */
#define HORNITO_PLUGIN_THREAD_SAFE 1u

typedef void (*HornitoCommandFn)(void *context, const HornitoCommand *command);
typedef void (*HornitoWorkgroupFn)(void *context, const uint32_t workgroup[3]);
typedef void (*HornitoInvocationsFn)(void *context, const HornitoInvocations *who);
/* `accesses` has one entry for each of `who`. `instruction` is NULL while global variables are being initialised. */
typedef void (*HornitoAccessFn)(void *context, const HornitoInvocations *who, const HornitoInstruction *instruction,
                                const HornitoAccess *accesses);

/* Any callback may be NULL. With none but `finish` and those for commands, shaders run at full speed. */
typedef struct HornitoPlugin {
    void *context; /* passed to every callback */
    uint32_t flags;
    /* The last call, when the process ends. It is left out if a command is still running. */
    void (*finish)(void *context);
    HornitoCommandFn command_begin, command_end;
    HornitoWorkgroupFn workgroup_begin, workgroup_end;
    HornitoInvocationsFn invocations_begin, invocations_end;
    /* On arrival at a barrier, with its execution scope. */
    void (*barrier)(void *context, const HornitoInvocations *who, uint32_t scope);
    /* Before an instruction runs. Its accesses and its result follow. */
    void (*instruction)(void *context, const HornitoInvocations *who, const HornitoInstruction *instruction);
    /* `words` has `word_count` words for each of `who` in turn: one for each scalar, or two for 64 bits. */
    void (*result)(void *context, const HornitoInvocations *who, uint32_t id, uint32_t word_count,
                   const uint32_t *words);
    /* A store is told before it happens, and the others after. */
    HornitoAccessFn load, store, atomic;
} HornitoPlugin;

#ifdef _WIN32
#define HORNITO_PLUGIN_EXPORT __declspec(dllexport)
#else
#define HORNITO_PLUGIN_EXPORT __attribute__((visibility("default")))
#endif

/* A plugin defines these two. */

/* Returns HORNITO_PLUGIN_VERSION. */
HORNITO_PLUGIN_EXPORT uint32_t hornito_plugin_version(void);

/* Fills in `plugin`, which is zeroed, and returns 0; or returns another number to refuse. Called once. */
HORNITO_PLUGIN_EXPORT int hornito_plugin_init(HornitoPlugin *plugin);

#ifdef __cplusplus
}
#endif

#endif

/* Prints every callback. The macros make it faulty in various ways. */
#include <stdio.h>

#include "hornito_plugin.h"

typedef const HornitoInvocations *Who;
typedef const HornitoInstruction *Instruction;

static void say(const char *what, Who who) { printf("%s w%u i%u+%u", what, who->workgroup[0], who->indices[0], who->count); }
static void finish(void *context) { printf("finish %s\n", (const char *)context); fflush(stdout); }
static void command_end(void *context, const HornitoCommand *command) { printf("end %u\n", command->kind); }
static void workgroup_begin(void *context, const uint32_t id[3]) { printf("workgroup %u\n", id[0]); }
static void workgroup_end(void *context, const uint32_t id[3]) { printf("workgroup %u done\n", id[0]); }
static void invocations_begin(void *context, Who who) { say("start", who); puts(""); }
static void invocations_end(void *context, Who who) { say("return", who); puts(""); }
static void barrier(void *context, Who who, uint32_t scope) { say("barrier", who); printf(" scope %u\n", scope); }

static void command_begin(void *context, const HornitoCommand *it) {
    printf("begin %u '%s' %s %ux%u/%u\n", it->kind, it->pipeline, it->entry_point, it->workgroup_count[0],
           it->workgroup_size[0], it->subgroup_size);
}

static void instruction(void *context, Who who, Instruction it) {
    say("run", who);
    printf(" op %u %s:%u %s from %u\n", it->opcode, it->file, it->line, it->function, it->caller ? it->caller->line : 0);
}

static void result(void *context, Who who, uint32_t id, uint32_t word_count, const uint32_t *words) {
    printf("result");
    for (uint32_t i = 0; i < who->count * word_count; i++) printf(" %u", words[i]);
    puts("");
}

/* Tells of the last invocation's access. */
static void access_by(const char *what, Who who, Instruction it, const HornitoAccess *accesses) {
    const HornitoAccess *last = &accesses[who->count - 1];
    printf("%s line %u space %u binding %u: %u at %u is %llu was %llu\n", what, it ? it->line : 0, last->space,
           last->binding, last->size, last->offset, (unsigned long long)last->value, (unsigned long long)last->old_value);
}

static void load(void *context, Who who, Instruction it, const HornitoAccess *all) { access_by("load", who, it, all); }
static void store(void *context, Who who, Instruction it, const HornitoAccess *all) { access_by("store", who, it, all); }
static void atomic(void *context, Who who, Instruction it, const HornitoAccess *all) { access_by("atomic", who, it, all); }

#ifndef VERSION
#define VERSION HORNITO_PLUGIN_VERSION
#endif
#ifndef STATUS
#define STATUS 0
#endif

uint32_t hornito_plugin_version(void) { return VERSION; }

#ifndef NO_INIT
int hornito_plugin_init(HornitoPlugin *plugin) {
    *plugin = (HornitoPlugin){"context", 0, finish, command_begin, command_end,
#ifndef COMMANDS_ONLY
                              workgroup_begin, workgroup_end, invocations_begin, invocations_end, barrier,
                              instruction, result, load, store, atomic
#endif
    };
    return STATUS;
}
#endif

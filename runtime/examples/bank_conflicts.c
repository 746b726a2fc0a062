/* A plugin that finds the lines whose accesses to shared memory would be slow on a GPU with 32
 * banks of 4 bytes.
 *
 *     cc -shared -fPIC -I runtime/include runtime/examples/bank_conflicts.c -o bank_conflicts.so
 *     hornito run --plugins ./bank_conflicts.so -- APP
 *
 * A bank serves one word at a time, so a subgroup's access takes as many turns as its busiest bank
 * has words.
 */
#include <stdio.h>
#include <string.h>

#include "hornito_plugin.h"

enum { BANKS = 32, MOST_PLACES = 256 };

typedef struct {
    char name[256];
    unsigned long long accesses, turns;
} Place;

typedef struct {
    uint32_t subgroup_size;
    unsigned place_count;
    Place places[MOST_PLACES];
} Tally;

static void begin_command(void *context, const HornitoCommand *command) {
    ((Tally *)context)->subgroup_size = command->subgroup_size;
}

/* The entry for an instruction's line, or NULL if the table is full. */
static Place *find_place(Tally *tally, const HornitoInstruction *instruction) {
    char name[sizeof tally->places[0].name];
    if (instruction->line != 0)
        snprintf(name, sizeof name, "%s:%u", instruction->file, instruction->line);
    else
        snprintf(name, sizeof name, "%s", instruction->text);
    for (unsigned i = 0; i < tally->place_count; i++)
        if (strcmp(tally->places[i].name, name) == 0) return &tally->places[i];
    if (tally->place_count == MOST_PLACES) return NULL;
    strcpy(tally->places[tally->place_count].name, name);
    return &tally->places[tally->place_count++];
}

static unsigned count_turns(const HornitoAccess *accesses, uint32_t count) {
    unsigned words_in_bank[BANKS] = {0}, turns = 0;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t word = accesses[i].offset / 4, first = 0;
        while (accesses[first].offset / 4 != word) first++;
        if (first == i && ++words_in_bank[word % BANKS] > turns) turns++;
    }
    return turns;
}

static void access_memory(void *context, const HornitoInvocations *who,
                          const HornitoInstruction *instruction, const HornitoAccess *accesses) {
    Tally *tally = context;
    int is_shared = accesses[0].space == HORNITO_SPACE_SHARED;
    Place *place = instruction && is_shared ? find_place(tally, instruction) : NULL;
    for (uint32_t start = 0, end = 0; place && start < who->count; start = end) {
        uint32_t subgroup = who->indices[start] / tally->subgroup_size;
        while (end < who->count && who->indices[end] / tally->subgroup_size == subgroup) end++;
        place->accesses++;
        place->turns += count_turns(accesses + start, end - start);
    }
}

static void finish(void *context) {
    const Tally *tally = context;
    for (const Place *place = tally->places; place < tally->places + tally->place_count; place++)
        if (place->turns > place->accesses)
            fprintf(stderr, "bank conflicts at %s: %llu accesses take %llu turns\n", place->name,
                    place->accesses, place->turns);
}

uint32_t hornito_plugin_version(void) { return HORNITO_PLUGIN_VERSION; }

int hornito_plugin_init(HornitoPlugin *plugin) {
    static Tally tally;
    plugin->context = &tally;
    plugin->command_begin = begin_command;
    plugin->load = plugin->store = access_memory;
    plugin->finish = finish;
    return 0;
}

// Tunes the launches that keep recurring. The compile server proposes candidates: see `tuning.py`. All are
// right, so the application's next launches try one each, and the fastest then stays.
#include <math.h>
#include <stdio.h>

#include "layer.h"

enum { REPLY_KEY, REPLY_CANDIDATES };
enum { CANDIDATE_GLOBAL, CANDIDATE_LOCAL, CANDIDATE_TEXT, CANDIDATE_OPTIONS, CANDIDATE_FIELDS };
enum {
    MOST_ARGUMENTS = 64, // of later ones nothing is known
    MOST_VALUES = 4, // an argument that has had more counts as varying
    FACTOR = 16, // all that is noted of a varying or a wide argument is whether this divides it
    MOST_TUNINGS = 48, // for one kernel
    MOST_CANDIDATES = 6,
    QUIET = 32, // so many launches with no new one show that the application is in its loop
    PATIENCE = 256, // after so many of its own, a launch waits for that no longer
    BRIEF_NS = 6000, // a launch that takes less has nothing to gain
    STEADY_NS = 100000, // one that takes more is timed once
    SAMPLES = 3,
    TUNINGS_OF_BUILDER = 3, // in one pause
};
static const double LEAST_GAIN = 1.02, NEGLIGIBLE = 0.01;
static const double LEAST_SHARE = 0.05; // of the device's time, for the waiting launches to be worth a pause

typedef struct {
    Shape shape;
    struct {
        uint32_t bits, factor; // the factor is 0 if the bits are known
    } arguments[MOST_ARGUMENTS];
} Signature;

typedef struct {
    const Bytes *fields; // null for the application's own launch, which is the first candidate
    cl_context context;
    Shape shape;
    Variant variant;
    atomic_bool has_failed;
    cl_event samples[SAMPLES];
} Candidate;

typedef struct Tuning {
    struct Tuning *next, *next_waiting;
    Signature signature;
    Program *program;
    Facts *facts;
    cl_uint units;
    enum { SEEN, WAITING, ON_TRIAL, SETTLED } state;
    unsigned launches, due; // since its trial began, if that has
    double time; // of the application's own launch
    double spent_before;
    unsigned count, samples, best;
    Message reply;
    Candidate candidates[MOST_CANDIDATES];
} Tuning;

struct History {
    Tuning *tunings; // the latest first
    struct {
        uint32_t values[MOST_VALUES], count;
    } seen[MOST_ARGUMENTS];
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; // guards all that this file keeps
static Tuning *waiting; // those that have recurred and have no candidates yet, the latest first
static double spent; // the nanoseconds that the settled launches would have taken untuned
static unsigned quiet; // the launches since one was new, or first recurred

// Notes an argument's value, and returns whether it has had few.
static bool is_steady(History *history, cl_uint index, uint32_t bits) {
    uint32_t *values = history->seen[index].values, *count = &history->seen[index].count;
    if (*count > MOST_VALUES) return false;
    for (uint32_t i = 0; i < *count; ++i)
        if (values[i] == bits) return true;
    if (*count < MOST_VALUES) values[*count] = bits;
    return ++*count <= MOST_VALUES;
}

static Signature signature_of(const Kernel *kernel, const Launch *launch) {
    Signature signature = {.shape = shape_of(launch)};
    for (size_t i = 0; i < MOST_ARGUMENTS; ++i) signature.arguments[i].factor = 1;
    for (const Setting *each = kernel->settings; each < kernel->settings + kernel->setting_count; ++each) {
        if (each->kind != VALUE || !each->value || each->key >= MOST_ARGUMENTS) continue;
        if (each->size != sizeof(uint32_t) && each->size != sizeof(uint64_t)) continue;
        const bool is_wide = each->size == sizeof(uint64_t);
        const uint32_t bits = is_wide ? *(const uint64_t *)each->value : *(const uint32_t *)each->value;
        if (!is_wide && is_steady(kernel->facts->history, each->key, bits))
            signature.arguments[each->key].bits = bits, signature.arguments[each->key].factor = 0;
        else if (bits % FACTOR == 0) signature.arguments[each->key].factor = FACTOR;
    }
    return signature;
}

// Returns a launch's record, or null if the kernel has too many. A launch that never recurred gives way.
static Tuning *tuning_of(Kernel *kernel, const Launch *launch) {
    Facts *facts = kernel->facts;
    if (!facts->history) facts->history = allocate(NULL, sizeof *facts->history);
    const Signature signature = signature_of(kernel, launch);
    Tuning **link = &facts->history->tunings, **spare = NULL;
    int count = 0;
    for (; *link && memcmp(&(*link)->signature, &signature, sizeof signature); link = &(*link)->next, ++count)
        if ((*link)->state == SEEN) spare = link;
    const bool is_new = !*link;
    if (is_new && count == MOST_TUNINGS && !(link = spare)) return NULL;
    Tuning *tuning = *link ? *link : allocate(NULL, sizeof *tuning);
    *link = tuning->next;
    if (is_new) {
        *tuning = (Tuning){.signature = signature, .program = kernel->program, .facts = facts, .count = 1};
        tuning->spent_before = spent;
        quiet = 0;
    }
    tuning->next = facts->history->tunings;
    return facts->history->tunings = tuning;
}

// Returns the nanoseconds of a candidate's fastest sample, or NaN while one has yet to end.
static double time_of(const Candidate *candidate) {
    double least = INFINITY;
    for (int i = 0; i < SAMPLES && !candidate->has_failed; ++i) {
        const cl_event sample = candidate->samples[i];
        cl_int status = CL_COMPLETE;
        cl_ulong start, end;
        if (!sample) continue;
        driver.GetEventInfo(sample, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
        if (status > CL_COMPLETE) return NAN;
        if (driver.GetEventProfilingInfo(sample, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL) ||
            driver.GetEventProfilingInfo(sample, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL))
            continue;
        if (end - start < least) least = end - start;
    }
    return least;
}

static void settle(Tuning *tuning, unsigned best) {
    for (Candidate *each = tuning->candidates; each < tuning->candidates + tuning->count; ++each)
        for (int i = 0; i < SAMPLES; ++i) {
            if (each->samples[i]) driver.ReleaseEvent(each->samples[i]);
            each->samples[i] = NULL;
        }
    tuning->state = SETTLED;
    tuning->best = best;
}

static void ask_candidates(void *given) {
    Tuning *tuning = given;
    const Signature *signature = &tuning->signature;
    Bytes arguments = {0};
    for (size_t i = 0; i < MOST_ARGUMENTS; ++i) {
        const uint32_t bits = signature->arguments[i].bits, factor = signature->arguments[i].factor;
        char word[16];
        append(&arguments, word, sprintf(word, factor ? "*%u " : "=%u ", factor ? factor : bits));
    }
    Message request = {0};
    add(&request, text("tune"));
    add(&request, tuning->program->recipe);
    add(&request, tuning->facts->name);
    add(&request, tuning->facts->note);
    add(&request, arguments);
    add_sizes(&request, signature->shape.global, signature->shape.dimensions);
    add_sizes(&request, signature->shape.local, signature->shape.dimensions);
    add_sizes(&request, &(size_t){tuning->units}, 1);
    free(arguments.data);
    tuning->reply = ask(&request, REPLY_CANDIDATES);
    size_t at = REPLY_CANDIDATES;
    for (; at + CANDIDATE_FIELDS <= tuning->reply.count && tuning->count < MOST_CANDIDATES;
         at += CANDIDATE_FIELDS) {
        Candidate *candidate = &tuning->candidates[tuning->count++];
        candidate->fields = &tuning->reply.fields[at];
        candidate->context = context_of(tuning->program->handle);
        candidate->shape.dimensions =
            read_sizes(candidate->fields[CANDIDATE_GLOBAL], candidate->shape.global);
        read_sizes(candidate->fields[CANDIDATE_LOCAL], candidate->shape.local);
    }
}

static void build_candidate(void *given) {
    Candidate *candidate = given;
    if (!candidate->fields[CANDIDATE_TEXT].size) return;
    begin_build();
    const cl_program built = program_with(candidate->context, candidate->fields[CANDIDATE_TEXT], NULL);
    const char *options = candidate->fields[CANDIDATE_OPTIONS].data;
    candidate->has_failed = !built || driver.BuildProgram(built, 0, NULL, options, NULL, NULL);
    candidate->variant.built = built;
    end_build();
}

static void build_candidates(Tuning **tunings, size_t count) {
    void *candidates[count * MOST_CANDIDATES + 1];
    Bytes sources[count * MOST_CANDIDATES + 1], options[count * MOST_CANDIDATES + 1];
    size_t found = 0;
    for (size_t i = 0; i < count; ++i)
        for (Candidate *each = tunings[i]->candidates + 1; each < tunings[i]->candidates + tunings[i]->count;
             ++each) {
            sources[found] = each->fields[CANDIDATE_TEXT];
            options[found] = each->fields[CANDIDATE_OPTIONS];
            if (sources[found].size) candidates[found++] = each;
        }
    prebuild(sources, options, found);
    in_parallel(build_candidate, candidates, found);
}

static double weight_of(const Tuning *tuning) { return tuning->time * tuning->launches; }

// Takes the waiting launch that has cost the device most, if the time of any is known.
static Tuning *take_heaviest(void) {
    Tuning **best = NULL;
    for (Tuning **link = &waiting; *link; link = &(*link)->next_waiting)
        if (!isnan((*link)->time) && (!best || weight_of(*link) > weight_of(*best))) best = link;
    Tuning *taken = best ? *best : NULL;
    if (taken) *best = taken->next_waiting;
    return taken;
}

// Gets and builds the candidates of the waiting launches at once, as many as make a short pause.
static void start_trials(void) {
    const size_t most = TUNINGS_OF_BUILDER * builders();
    double total = 0, share = 0;
    for (Tuning *each = waiting; each; each = each->next_waiting) {
        each->time = time_of(&each->candidates[0]);
        if (isnan(each->time)) continue;
        if (isinf(each->time)) each->time = 0;
        each->due = each->launches + PATIENCE;
        total += weight_of(each);
        share += weight_of(each) / (weight_of(each) + spent - each->spent_before + 1);
    }
    if (share < LEAST_SHARE) return;
    Tuning *tunings[most], *each;
    size_t count = 0;
    for (double left = total; count < most && left > NEGLIGIBLE * total && (each = take_heaviest());) {
        left -= weight_of(each);
        if (each->time < BRIEF_NS) settle(each, 0);
        else tunings[count++] = each;
    }
    begin_build();
    in_parallel(ask_candidates, (void **)tunings, count);
    build_candidates(tunings, count);
    end_build();
    for (size_t i = 0; i < count; ++i) {
        each = tunings[i];
        each->state = ON_TRIAL;
        each->samples = each->time < STEADY_NS ? SAMPLES : 1;
        each->launches = 0;
        each->best = 1; // the likeliest, until all samples have ended
        if (each->count == 1 || !each->reply.fields[REPLY_KEY].size) settle(each, each->count - 1);
    }
}

// Settles on the fastest candidate and has the compile server store it, if all samples have ended.
static void try_to_choose(Tuning *tuning) {
    unsigned best = 0;
    double least = time_of(&tuning->candidates[0]) / LEAST_GAIN;
    for (unsigned i = 1; i < tuning->count; ++i) {
        const double time = time_of(&tuning->candidates[i]);
        if (isnan(time) || isnan(least)) return;
        if (time < least) best = i, least = time;
    }
    settle(tuning, best);
    Message request = {0};
    add(&request, text("chosen"));
    add(&request, tuning->reply.fields[REPLY_KEY]);
    for (int i = 0; best && i < CANDIDATE_FIELDS; ++i) add(&request, tuning->candidates[best].fields[i]);
    Message reply = ask(&request, 0);
    discard(&reply);
}

static cl_int enqueue_candidate(Kernel *kernel, Candidate *candidate, const Launch *launch) {
    if (candidate->fields && !candidate->has_failed) {
        Variant *variant = candidate->variant.built ? &candidate->variant : NULL;
        if (!enqueue_reshaped(kernel, variant, candidate->shape, launch)) return CL_SUCCESS;
    }
    const cl_int status = enqueue_untuned(kernel, launch);
    if (candidate->fields && !status) candidate->has_failed = true; // the fault was not the application's
    return status;
}

static cl_int enqueue_sample(Kernel *kernel, Candidate *candidate, int sample, const Launch *asked) {
    Launch launch = *asked;
    launch.event = &candidate->samples[sample];
    const cl_int status = enqueue_candidate(kernel, candidate, &launch);
    if (status) *launch.event = NULL;
    else if (asked->event) driver.RetainEvent(*asked->event = *launch.event);
    return status;
}

// Times the application's own launch, and has it wait for its candidates.
static cl_int enqueue_recurrence(Kernel *kernel, Tuning *tuning, const Launch *launch) {
    const cl_int status = enqueue_sample(kernel, &tuning->candidates[0], 0, launch);
    if (status) return status;
    const cl_device_id device = device_of(launch->queue);
    driver.GetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof tuning->units, &tuning->units, NULL);
    tuning->state = WAITING;
    tuning->next_waiting = waiting;
    waiting = tuning;
    quiet = 0;
    return CL_SUCCESS;
}

// The samples go round the candidates. The application's own has had its first.
static cl_int enqueue_trial(Kernel *kernel, Tuning *tuning, const Launch *launch) {
    const unsigned turn = tuning->launches;
    return enqueue_sample(kernel, &tuning->candidates[turn % tuning->count], turn / tuning->count, launch);
}

// A launch that an earlier pause left out waits until it has run often.
static bool is_due(const Tuning *tuning) {
    if (tuning->launches >= (tuning->due ? tuning->due : PATIENCE))
        return !isnan(time_of(&tuning->candidates[0]));
    return !tuning->due && quiet >= QUIET && !isnan(time_of(&waiting->candidates[0]));
}

static bool has_all_samples(const Tuning *tuning) {
    return tuning->launches + 1 >= tuning->count * tuning->samples;
}

cl_int enqueue_tuned(Kernel *kernel, const Launch *launch) {
    pthread_mutex_lock(&lock);
    ++quiet;
    Tuning *tuning = tuning_of(kernel, launch);
    if (!tuning) {
        pthread_mutex_unlock(&lock);
        return enqueue_untuned(kernel, launch);
    }
    if (tuning->state == WAITING && is_due(tuning)) start_trials();
    if (tuning->state == ON_TRIAL && has_all_samples(tuning)) try_to_choose(tuning);
    const bool is_timed =
        tuning->state == SEEN ? tuning->launches : tuning->state == ON_TRIAL && !has_all_samples(tuning);
    ++tuning->launches;
    if (tuning->state >= ON_TRIAL) spent += tuning->time;
    if (is_timed) {
        const cl_int status =
            (tuning->state == SEEN ? enqueue_recurrence : enqueue_trial)(kernel, tuning, launch);
        pthread_mutex_unlock(&lock);
        return status;
    }
    // Another thread may take over the record of a launch that has not recurred.
    Candidate *candidate = tuning->state == SEEN ? &(Candidate){0} : &tuning->candidates[tuning->best];
    pthread_mutex_unlock(&lock);
    return enqueue_candidate(kernel, candidate, launch);
}

void discard_history(Facts *facts) {
    if (!facts->history) return;
    pthread_mutex_lock(&lock);
    for (Tuning **link = &waiting; *link;)
        if ((*link)->facts == facts) *link = (*link)->next_waiting;
        else link = &(*link)->next_waiting;
    pthread_mutex_unlock(&lock);
    for (Tuning *tuning; (tuning = facts->history->tunings); free(tuning)) {
        facts->history->tunings = tuning->next;
        settle(tuning, 0);
        for (unsigned i = 0; i < tuning->count; ++i)
            if (tuning->candidates[i].variant.built)
                driver.ReleaseProgram(tuning->candidates[i].variant.built);
        discard(&tuning->reply);
    }
    free(facts->history);
}

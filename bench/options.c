#include "options.h"

#include "support.h"

#include <errno.h>
#include <getopt.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    KEYS_MAX = 100000000,
    CALLS_MAX = 10000000,
    DEFAULT_ROUNDS = 9,
    DEFAULT_CALLS = 200000,
    DEFAULT_LONG_TURN_MS = 1000, /* the watchdog's interval */
    QUICK_LONG_TURN_MS = 20,
    QUICK_ROUNDS = 2,
    QUICK_CALLS = 5000,
    QUICK_KEYS_MAX = 5000
};

static void print_help(void)
{
    printf("Usage: shmrl-bench [OPTION]...\n"
           "Times shmrl beside its peers. Run it from the top of the source tree.\n\n"
           "  --case NAME,...  only these cases\n"
           "  --only NAME,...  only these contenders\n"
           "  --sizes N,...    these numbers of keys (of rules, for apply)\n"
           "  --column N       only this column of each table, counted from 1\n"
           "  --log FILE       real traffic: an access log whose lines start with the client\n"
           "  --chart FILE     draw the first table as SVG\n"
           "  --verbose        say how long each case took\n"
           "  --rounds N       rounds for each cell (%d)\n"
           "  --calls N        timed calls in a round (%d)\n"
           "  --seed N         repeat the subjects and order of an earlier run\n"
           "  --quick          too little work to measure by; shows that it all runs\n\n"
           "Cases and their contenders:\n",
           DEFAULT_ROUNDS, DEFAULT_CALLS);
    for (size_t i = 0; case_at(i); i++) {
        printf("  %-15s", case_at(i)->name);
        for (const struct contender *contender = case_at(i)->contenders; contender->name;
             contender++)
            printf(" %s", contender->name);
        putchar('\n');
    }
}

/* Lists have commas between their items. Returns NULL after the last. */
static const char *next_item(const char *item)
{
    const char *comma = strchr(item, ',');
    return comma ? comma + 1 : NULL;
}

static int item_length(const char *item)
{
    return (int)strcspn(item, ",");
}

static bool item_is(const char *item, const char *name)
{
    size_t length = strlen(name);
    return (size_t)item_length(item) == length && memcmp(item, name, length) == 0;
}

static bool selects(const char *list, const char *name)
{
    for (const char *item = list; item; item = next_item(item))
        if (item_is(item, name))
            return true;
    return !list;
}

static uint64_t read_number(const char *option, const char *text, int length, uint64_t least,
                            uint64_t most)
{
    errno = 0;
    uint64_t number = strtoull(text, NULL, 10);
    if (length == 0 || (int)strspn(text, "0123456789") != length || errno || number < least ||
        number > most)
        fail("--%s takes a number from %" PRIu64 " to %" PRIu64 ", not \"%.*s\"", option, least,
             most, length, text);
    return number;
}

static uint64_t read_argument(const char *option, uint64_t least, uint64_t most)
{
    return read_number(option, optarg, (int)strlen(optarg), least, most);
}

static void read_sizes(const char *list, size_t *sizes)
{
    size_t count = 0;
    for (const char *item = list; item; item = next_item(item)) {
        if (count == COLUMNS_MAX)
            fail("--sizes takes at most %d numbers", COLUMNS_MAX);
        sizes[count++] = read_number("sizes", item, item_length(item), 1, KEYS_MAX);
    }
    sizes[count] = 0;
}

static bool is_case(const char *item)
{
    for (size_t i = 0; case_at(i); i++)
        if (item_is(item, case_at(i)->name))
            return true;
    return false;
}

static bool is_contender(const char *item, const char *chosen_cases)
{
    for (size_t i = 0; case_at(i); i++)
        for (const struct contender *contender = case_at(i)->contenders; contender->name;
             contender++)
            if (selects(chosen_cases, case_at(i)->name) && item_is(item, contender->name))
                return true;
    return false;
}

static void check_names(const struct options *options)
{
    for (const char *item = options->cases; item; item = next_item(item))
        if (!is_case(item))
            fail("there is no case \"%.*s\"; --help lists them", item_length(item), item);
    for (const char *item = options->contenders; item; item = next_item(item))
        if (!is_contender(item, options->cases))
            fail("no chosen case has a contender \"%.*s\"; --help lists them", item_length(item),
                 item);
}

static void take_option(struct options *options, int letter)
{
    switch (letter) {
    case 'c':
        options->cases = optarg;
        break;
    case 'o':
        options->contenders = optarg;
        break;
    case 'z':
        read_sizes(optarg, options->sizes);
        break;
    case 'k':
        options->column = read_argument("column", 1, COLUMNS_MAX);
        break;
    case 'l':
        options->effort.traffic = traffic_read(optarg);
        break;
    case 'g':
        options->chart_path = optarg;
        break;
    case 'v':
        options->is_verbose = true;
        break;
    case 'r':
        options->effort.rounds = read_argument("rounds", 1, ROUNDS_MAX);
        break;
    case 'n':
        options->effort.calls = read_argument("calls", 1, CALLS_MAX);
        break;
    case 's':
        options->effort.seed = read_argument("seed", 0, UINT64_MAX);
        break;
    case 'q':
        options->effort.rounds = QUICK_ROUNDS;
        options->effort.calls = QUICK_CALLS;
        options->effort.starts_max = 1;
        options->effort.long_turn_ms = QUICK_LONG_TURN_MS;
        options->size_max = QUICK_KEYS_MAX;
        break;
    case 'h':
        print_help();
        exit(EXIT_SUCCESS);
    default:
        fail("--help lists the options");
    }
}

struct options options_read(int count, char **arguments)
{
    static const struct option known[] = {
        {"case", required_argument, NULL, 'c'},
        {"only", required_argument, NULL, 'o'},
        {"sizes", required_argument, NULL, 'z'},
        {"column", required_argument, NULL, 'k'},
        {"log", required_argument, NULL, 'l'},
        {"chart", required_argument, NULL, 'g'},
        {"verbose", no_argument, NULL, 'v'},
        {"rounds", required_argument, NULL, 'r'},
        {"calls", required_argument, NULL, 'n'},
        {"seed", required_argument, NULL, 's'},
        {"quick", no_argument, NULL, 'q'},
        {"help", no_argument, NULL, 'h'},
        {0},
    };
    struct options options = {.effort = {.seed = random_seed(),
                                         .rounds = DEFAULT_ROUNDS,
                                         .starts_max = SIZE_MAX,
                                         .calls = DEFAULT_CALLS,
                                         .long_turn_ms = DEFAULT_LONG_TURN_MS},
                              .size_max = KEYS_MAX};
    for (int letter; (letter = getopt_long(count, arguments, "", known, NULL)) != -1;)
        take_option(&options, letter);
    if (optind < count)
        fail("unexpected argument \"%s\"; --help lists the options", arguments[optind]);
    check_names(&options);
    options.has_own_columns = !options.sizes[0] && !options.column;
    return options;
}

/* Columns that have labels differ in more than size, so each stays, at the first size given. */
static void choose_columns(const struct options *options, const struct input *own,
                           struct input *out)
{
    bool replaces = options->sizes[0] && !own->label;
    size_t count = 0;
    for (size_t i = 0; replaces ? options->sizes[i] : own[i].size; i++) {
        struct input input = own[replaces ? 0 : i];
        if (input.order == ORDER_LOG)
            input.size = options->effort.traffic.clients.count;
        else if (options->sizes[0])
            input.size = options->sizes[replaces ? i : 0];
        else
            input.size = at_most(input.size, options->size_max);
        if (input.size && (!options->column || options->column == i + 1))
            out[count++] = input;
    }
    out[count].size = 0;
}

struct bench_case options_narrow(const struct options *options, const struct bench_case *whole)
{
    struct bench_case narrowed = *whole;
    choose_columns(options, whole->columns, narrowed.columns);
    narrowed.shows_scaling &= column_count(&narrowed) > 1;
    size_t count = 0;
    for (const struct contender *contender = whole->contenders; contender->name; contender++)
        if (selects(options->cases, whole->name) && selects(options->contenders, contender->name))
            narrowed.contenders[count++] = *contender;
    narrowed.contenders[count].name = NULL;
    return narrowed;
}

/* The framing of a FED fragment, its CRC, and the fields of its 32-bit payload words. */
#pragma once

#include "reco/base/portable.h"

enum {
    TRK_FED_HEADER_MARKER = 0x5,
    TRK_FED_TRAILER_MARKER = 0xA,
    TRK_FED_CRC_START = 0xFFFF,
    TRK_FED_MORE_BIT = 8,           /* another header follows this one, or another trailer precedes it */
    TRK_FED_CRC_MODIFIED_BIT = 4,   /* of a trailer */
    TRK_FED_RECEIVER_BITS = 0xC000, /* of a trailer; set after the FED has made its CRC */
    TRK_FED_TRIGGER_BITS = 24,
    TRK_FED_24_BITS = 0xFFFFFF,
};

TRK_INLINE uint32_t trk_fed_marker(uint64_t word)
{
    return (uint32_t)(word >> 60);
}

TRK_INLINE bool trk_fed_has_more(uint64_t header_or_trailer)
{
    return (header_or_trailer & TRK_FED_MORE_BIT) != 0;
}

TRK_INLINE uint32_t trk_fed_header_source(uint64_t header)
{
    return (uint32_t)(header >> 8) & 0xFFFU;
}

TRK_INLINE uint32_t trk_fed_header_trigger(uint64_t header)
{
    return (uint32_t)(header >> 32) & TRK_FED_24_BITS;
}

TRK_INLINE uint32_t trk_fed_header_bunch_crossing(uint64_t header)
{
    return (uint32_t)(header >> 20) & 0xFFFU;
}

/* In 64-bit words, header and trailer included. */
TRK_INLINE uint32_t trk_fed_trailer_length(uint64_t trailer)
{
    return (uint32_t)(trailer >> 32) & TRK_FED_24_BITS;
}

TRK_INLINE uint16_t trk_fed_trailer_crc(uint64_t trailer)
{
    return (uint16_t)(trailer >> 16);
}

TRK_INLINE bool trk_fed_trailer_crc_modified(uint64_t trailer)
{
    return (trailer & TRK_FED_CRC_MODIFIED_BIT) != 0;
}

/* The last trailer as the CRC sees it. */
TRK_INLINE uint64_t trk_fed_trailer_without_crc(uint64_t trailer)
{
    return trailer & ~(0xFFFF0000ULL | TRK_FED_RECEIVER_BITS | TRK_FED_CRC_MODIFIED_BIT);
}

TRK_INLINE uint64_t trk_fed_header(uint32_t fed_id, uint64_t event_number)
{
    return (uint64_t)TRK_FED_HEADER_MARKER << 60 | (event_number & TRK_FED_24_BITS) << 32 | fed_id << 8;
}

TRK_INLINE uint64_t trk_fed_trailer(uint64_t length_words, uint16_t crc)
{
    return (uint64_t)TRK_FED_TRAILER_MARKER << 60 | (length_words & TRK_FED_24_BITS) << 32 |
           (uint64_t)crc << 16;
}

TRK_INLINE uint32_t trk_parity(uint64_t bits)
{
#ifdef __CUDA_ARCH__
    return (uint32_t)__popcll(bits) & 1U;
#else
    return (uint32_t)__builtin_parityll(bits);
#endif
}

/* Feeds one word, highest bit first, to the CRC-16 with polynomial 0x8005 = (x + 1)(x^15 + x + 1).
 * Modulo the second factor x^15 is x + 1, so a few shifts reduce the whole word with no table. Modulo the
 * first only the parity is left, which picks one of the two remainders that agree with that. */
TRK_INLINE uint16_t trk_fed_crc_add(uint16_t crc, uint64_t word)
{
    const uint64_t message = word ^ (uint64_t)crc << 48;
    uint64_t rest = message;
    TRK_UNROLL
    for (int fold = 0; fold < 5; fold++) {
        if (fold == 3) /* times x^16, once there is room */
            rest = rest << 2 ^ rest << 1;
        uint64_t high = rest >> 15;
        rest = (rest & 0x7FFFU) ^ high ^ high << 1;
    }
    return (uint16_t)(trk_parity(message ^ rest) ? rest ^ 0x8003U : rest);
}

/* Link and ROC count from 1. A ROC number of 25 or more is the type of an error word. */
TRK_INLINE uint32_t trk_word_link(uint32_t word)
{
    return word >> 26;
}

TRK_INLINE uint32_t trk_word_roc(uint32_t word)
{
    return word >> 21 & 0x1FU;
}

TRK_INLINE uint32_t trk_word_adc(uint32_t word)
{
    return word & 0xFFU;
}

TRK_INLINE uint32_t trk_word(uint32_t link, uint32_t roc, uint32_t low_21_bits)
{
    return link << 26 | roc << 21 | low_21_bits;
}

/* UTF-16 to and from UTF-8. */
#ifndef BSW_TEXT_UTF16_H
#define BSW_TEXT_UTF16_H

#include "span.h"

/* Each converts whole characters, and moves *from and *to past them. It stops before a character
 * that is cut short, and returns false at one that is not valid. `to` needs 2 bytes for each byte.
 */
bool bsw_from_utf16(bsw_span *from, bool big_endian, char **to);
bool bsw_to_utf16(bsw_span *from, bool big_endian, char **to);

#endif
